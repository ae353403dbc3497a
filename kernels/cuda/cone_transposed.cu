// The transpose of the forward projection, with no atomics. A thread owns a voxel. In each view it finds a box of
// pixels that holds all whose rays touch the voxel, and asks each ray for its weight.
#include "cone.cuh"

// A sample touches voxels up to 1 away. Both of these are more than rounding can add, in voxels and in pixels.
constexpr f32 REACH = 1.02f;
constexpr f32 MARGIN = 1.0f / 16;

// The weight of a voxel at `index` for a sample at `position`, or -1 if the sample does not touch it.
INLINE f32 weight_of(f32 index, f32 position) {
    if (!(position >= index - 1.0f && position < index + 1.0f)) return -1.0f;
    return position < index ? position - (index - 1.0f) : 1.0f - (position - index);
}

extern "C" __global__ void __launch_bounds__(THREADS) cone_transposed(const Arguments job) {
    const Thread thread(job);
    if (thread.across >= job.width || thread.down >= job.height) return;
    f32* const voxel = job.volume + (i64(thread.layer) * job.height + thread.down) * job.width + thread.across;
    const f32 x = thread.across, y = thread.down, z = job.first_plane + thread.layer;
    f32 sum = *voxel;
    const f32* pixels = job.views - i64(job.first_row) * job.columns;
#pragma unroll 1
    for (int view = 0; view < job.count; ++view, pixels += job.rows * job.columns) {
        const Pose pose = job.poses[view];
        // Where all rays near the voxel run along one axis, their samples lie in its own plane across that axis.
        const f32 away[3] = {fabsf(x - pose.source[0]), fabsf(y - pose.source[1]), fabsf(z - pose.source[2])};
        const f32 depth = fmaf(pose.matrix[2][2], z, pose.spot(2, x, y));
        f32 reach[3], nearest = depth;
#pragma unroll
        for (int i = 0; i < 3; ++i) {
            reach[i] = away[i] > fmaxf(away[(i + 1) % 3], away[(i + 2) % 3]) * 1.001f + 2.1f ? 0.0f : REACH;
            nearest -= reach[i] * fabsf(pose.matrix[2][i]);
        }
        int first[2] = {0, job.first_row}, last[2] = {job.columns - 1, job.first_row + job.rows - 1};
#pragma unroll
        for (int side = 0; side < 2 && nearest > 0.0f; ++side) {
            const f32 spot = fmaf(pose.matrix[side][2], z, pose.spot(side, x, y)) / depth;
            f32 spread = 0.0f;
#pragma unroll
            for (int i = 0; i < 3; ++i) spread += reach[i] * fabsf(pose.matrix[side][i] - spot * pose.matrix[2][i]);
            const f32 half = spread / nearest + MARGIN;
            const f32 low = first[side], high = last[side];
            first[side] = int(fminf(fmaxf(ceilf(spot - half), low), high + 1.0f));
            last[side] = int(fmaxf(fminf(floorf(spot + half), high), low - 1.0f));
        }
        for (int row = first[1]; row <= last[1]; ++row) {
            for (int column = first[0]; column <= last[0]; ++column) {
                const Ray ray(pose, column, row);
                const Turned<f32> own(ray.axis, x, y, z);
                const f32 across = weight_of(own.across, ray.at(0, own.along)), up = weight_of(own.up, ray.at(1, own.along));
                if (across < 0.0f || up < 0.0f) continue;
                sum = fmaf(across * up, __ldg(pixels + (row * job.columns + column)) * ray.step(job), sum);
            }
        }
    }
    *voxel = sum;
}
