// The transpose of the forward projection, with no atomics. A thread owns RUN voxels along z. In each view it finds a
// box of pixels that holds all whose rays touch a voxel, and asks each ray for its weight.
#include "cone.cuh"

// A sample touches voxels up to 1 away. Both of these are more than rounding can add, in voxels and in pixels.
constexpr f32 REACH = 1.02f;
constexpr f32 MARGIN = 1.0f / 16;

INLINE bool touches(f32 index, f32 position) { return position >= index - 1.0f & position < index + 1.0f; }

INLINE f32 weight_of(f32 index, f32 position) { return position < index ? position - (index - 1.0f) : 1.0f - (position - index); }

INLINE f32 add_view(f32 sum, const Arguments& job, const Pose& pose, StoredRays rays, f32 x, f32 y, f32 z) {
    // Where all rays near the voxel run along one axis, their samples lie in its own plane across that axis.
    const f32 away[3] = {fabsf(x - pose.source[0]), fabsf(y - pose.source[1]), fabsf(z - pose.source[2])};
    const f32 depth = fmaf(pose.matrix[2][2], z, pose.spot(2, x, y));
    f32 reach[3], nearest = depth;
#pragma unroll
    for (int i = 0; i < 3; ++i) {
        reach[i] = away[i] > fmaf(fmaxf(away[(i + 1) % 3], away[(i + 2) % 3]), 1.001f, 2.1f) ? 0.0f : REACH;
        nearest = fmaf(-reach[i], fabsf(pose.matrix[2][i]), nearest);
    }
    int first[2] = {0, job.first_row}, last[2] = {job.columns - 1, job.first_row + job.rows - 1};
    if (nearest > 1e-30f && depth < 1e30f) {
#pragma unroll
        for (int side = 0; side < 2; ++side) {
            const f32 spot = __fdividef(fmaf(pose.matrix[side][2], z, pose.spot(side, x, y)), depth);
            f32 spread = 0.0f;
#pragma unroll
            for (int i = 0; i < 3; ++i) spread = fmaf(reach[i], fabsf(fmaf(-spot, pose.matrix[2][i], pose.matrix[side][i])), spread);
            const f32 half = __fdividef(spread, nearest) + MARGIN;
            first[side] = max(first[side], __float2int_ru(spot - half));
            last[side] = min(last[side], __float2int_rd(spot + half));
        }
    }
#pragma unroll 1
    for (int row = first[1]; row <= last[1]; ++row) {
#pragma unroll 1
        for (int column = first[0]; column <= last[0]; ++column) {
            const int pixel = (row - job.first_row) * job.columns + column;
            const float2 term = __ldg(rays.terms + pixel);
            const Ray ray(__float_as_int(term.y), __ldg(rays.lines + pixel));
            const Turned<f32> own(ray.axis, x, y, z);
            const f32 across = ray.at(0, own.along), up = ray.at(1, own.along);
            const f32 added = fmaf(weight_of(own.across, across) * weight_of(own.up, up), term.x, sum);
            sum = touches(own.across, across) & touches(own.up, up) ? added : sum;
        }
    }
    return sum;
}

extern "C" __global__ void __launch_bounds__(THREADS) cone_transposed(const Arguments job) {
    const Thread thread(job);
    if (thread.across >= job.width || thread.down >= job.height) return;
    Voxels voxels(job, thread);
#pragma unroll 1
    for (int view = 0; view < job.count; ++view) {
        const Pose pose = job.poses[view];
#pragma unroll
        for (int i = 0; i < RUN; ++i) {
            const f32 z = job.first_plane + thread.layer * RUN + i;
            voxels.sums[i] = add_view(voxels.sums[i], job, pose, StoredRays(job, view), thread.across, thread.down, z);
        }
    }
    voxels.store(job, thread);
}
