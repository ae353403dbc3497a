// Back-projection. A thread keeps RUN voxels along z in registers while it takes every view. In an UPRIGHT view they
// share their column and their depth, and so one division.
#include "cone.cuh"

struct Across {
    Between column;
    f32 inverse;

    INLINE Across(const Arguments& job, f32 column, f32 inverse)
        : column(fminf(fmaxf(column * inverse, 0.0f), f32(job.columns - 2))), inverse(inverse) {}
};

extern "C" __global__ void __launch_bounds__(THREADS, RESIDENT) cone_back(const Arguments job) {
    const Thread thread(job);
    if (thread.across >= job.width || thread.down >= job.height) return;
    Voxels voxels(job, thread);
    const f32 x = thread.across, y = thread.down, lowest = job.first_plane + thread.layer * RUN;
    const f32 top = job.first_row, bottom = job.first_row + job.rows - 2;
    const f32* pixels = job.views - i64(job.first_row) * job.columns;
#pragma unroll 1
    for (int view = 0; view < job.count; ++view, pixels += job.rows * job.columns) {
        const Pose& pose = job.poses[view];
        const f32 spots[3] = {pose.spot(0, x, y), pose.spot(1, x, y), pose.spot(2, x, y)};
        const f32 rises[3] = {pose.matrix[0][2], pose.matrix[1][2], pose.matrix[2][2]};
        Across across(job, spots[0], 1.0f / spots[2]);
#pragma unroll
        for (int i = 0; i < RUN; ++i) {
            const f32 z = lowest + f32(i);
            if (!UPRIGHT) across = Across(job, fmaf(rises[0], z, spots[0]), 1.0f / fmaf(rises[2], z, spots[2]));
            const Between row(fminf(fmaxf(fmaf(rises[1], z, spots[1]) * across.inverse, top), bottom));
            const f32* const upper = pixels + (row.whole * job.columns + across.column.whole);
            const f32* const lower = upper + job.columns;
            const f32 right = across.column.share;
            const f32 value = blend(blend(__ldg(upper), __ldg(upper + 1), right), blend(__ldg(lower), __ldg(lower + 1), right), row.share);
            voxels.sums[i] = fmaf(value, across.inverse * across.inverse, voxels.sums[i]);
        }
    }
    voxels.store(job, thread);
}
