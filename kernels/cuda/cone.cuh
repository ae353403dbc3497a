// What the cone-beam projections share. `core/src/backend/cone.rs` defines each of these.
#pragma once

#include "types.cuh"

struct Pose {
    f32 matrix[3][4];
    f32 source[3];
    f32 crossing[3][3];

    INLINE f32 spot(int row, f32 x, f32 y) const { return fmaf(matrix[row][1], y, fmaf(matrix[row][0], x, matrix[row][3])); }
};

struct Arguments {
    f32* volume;
    // The turned volume of a forward projection, or the rays of its transpose.
    f32* other;
    f32* views;
    const Pose* poses;
    int planes, height, width, first_plane;
    int count, rows, columns, first_row;
    // The blocks along the two axes that a block spreads over.
    int blocks_across, blocks_down;
    int heights[2];
    f32 spacing[3];
    int unused;
};

// A block's threads are ACROSS wide, and the rest down.
struct Thread {
    int across, down, layer;

    INLINE Thread(const Arguments& job) {
        const u32 block_row = blockIdx.x / job.blocks_across;
        across = blockIdx.x % job.blocks_across * ACROSS + threadIdx.x % ACROSS;
        down = block_row % job.blocks_down * (THREADS / ACROSS) + threadIdx.x / ACROSS;
        layer = block_row / job.blocks_down;
    }
};

// The RUN voxels along z that a thread adds to.
struct Voxels {
    f32 sums[RUN];

    template <class Visit> INLINE void each(const Arguments& job, const Thread& thread, Visit visit) {
        // Left alone, the compiler keeps every address in registers from the loads to the stores.
        const int first = pinned(thread.layer) * RUN;
        f32* voxel = job.volume + (i64(first) * job.height + thread.down) * job.width + thread.across;
#pragma unroll
        for (int i = 0; i < RUN; ++i, voxel += job.height * job.width) {
            if (first + i < job.planes) visit(sums[i], *voxel);
        }
    }

    INLINE Voxels(const Arguments& job, const Thread& thread) : sums{} { each(job, thread, [](f32& sum, f32& voxel) { sum = voxel; }); }

    INLINE void store(const Arguments& job, const Thread& thread) { each(job, thread, [](f32& sum, f32& voxel) { voxel = sum; }); }
};

INLINE f32 blend(f32 low, f32 high, f32 share) { return fmaf(share, high - low, low); }

// The floor of a position within ±2^22, and what is left. A conversion would run at an eighth of an addition's rate.
struct Between {
    int whole;
    f32 share;

    INLINE Between(f32 position) {
        constexpr f32 UNIT_STEPS = 12582912.0f;
        const f32 shifted = __fadd_rd(position, UNIT_STEPS);
        whole = __float_as_int(shifted) - __float_as_int(UNIT_STEPS);
        share = position - (shifted - UNIT_STEPS);
    }
};

// The values for x, y and z in the order of a ray's axes.
template <class T> struct Turned {
    T along, across, up;

    INLINE Turned(int axis, T x, T y, T z) : along(axis == 0 ? x : axis == 1 ? y : z), across(axis == 0 ? y : x), up(axis == 2 ? y : z) {}
};

struct Ray {
    int axis;
    f32 slopes[2], starts[2];

    INLINE Ray(int axis, float4 line) : axis(axis), slopes{line.x, line.y}, starts{line.z, line.w} {}

    INLINE Ray(const Pose& pose, f32 column, f32 row) {
        f32 points[3], towards[3];
#pragma unroll
        for (int i = 0; i < 3; ++i) {
            points[i] = fmaf(pose.crossing[i][1], row, fmaf(pose.crossing[i][0], column, pose.crossing[i][2]));
            towards[i] = points[i] - pose.source[i];
        }
        const f32 x = fabsf(towards[0]), y = fabsf(towards[1]), z = fabsf(towards[2]);
        axis = z > x && z > y ? 2 : x > y ? 0 : 1;
        const Turned<f32> point(axis, points[0], points[1], points[2]), toward(axis, towards[0], towards[1], towards[2]);
        const f32 inverse = 1.0f / toward.along;
        slopes[0] = toward.across * inverse;
        slopes[1] = toward.up * inverse;
        starts[0] = fmaf(slopes[0], -point.along, point.across);
        starts[1] = fmaf(slopes[1], -point.along, point.up);
    }

    INLINE f32 at(int side, f32 k) const { return fmaf(slopes[side], k, starts[side]); }

    INLINE f32 step(const Arguments& job) const {
        const Turned<f32> spacing(axis, job.spacing[0], job.spacing[1], job.spacing[2]);
        const f32 across = slopes[0] * spacing.across, up = slopes[1] * spacing.up;
        return sqrtf(fmaf(up, up, fmaf(across, across, spacing.along * spacing.along)));
    }
};

// What `cone_rays` stores for each pixel of the views: its ray's slopes and starts, and then its term and its axis.
struct StoredRays {
    float4* lines;
    float2* terms;

    INLINE StoredRays(const Arguments& job, int view) {
        const i64 pixels = i64(job.rows) * job.columns;
        lines = reinterpret_cast<float4*>(job.other) + view * pixels;
        terms = reinterpret_cast<float2*>(job.other) + (2 * job.count + view) * pixels;
    }
};
