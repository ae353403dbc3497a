// The forward projection. A thread walks one ray. Those along x read the turned copy, so that the neighbouring rays
// of a warp always read neighbouring voxels.
#include "cone.cuh"

// More than rounding can move a sample.
constexpr f32 MARGIN = 1.0f / 16;

extern "C" __global__ void __launch_bounds__(THREADS) cone_forward(const Arguments job) {
    const Thread thread(job);
    if (thread.across >= job.columns || thread.down >= job.rows) return;
    const Ray ray(job.poses[thread.layer], thread.across, job.first_row + thread.down);
    const Turned<int> firsts(ray.axis, 0, 0, job.first_plane), lens(ray.axis, job.width, job.height, job.planes);
    const Turned<int> lows(ray.axis, -1, -1, job.heights[0]), ends(ray.axis, job.width, job.height, job.heights[1]);
    const f32 low[2] = {f32(lows.across), f32(lows.up)}, end[2] = {f32(ends.across), f32(ends.up)};

    f32 first = max(lows.along, firsts.along), last = min(ends.along, firsts.along + lens.along) - 1;
#pragma unroll
    for (int side = 0; side < 2; ++side) {
        const f32 one = (low[side] - MARGIN - ray.starts[side]) / ray.slopes[side];
        const f32 other = (end[side] + MARGIN - ray.starts[side]) / ray.slopes[side];
        first = fmaxf(first, ceilf(fminf(one, other)));
        last = fminf(last, floorf(fmaxf(one, other)));
    }
    if (first > last) return;

    const bool falls = ray.axis != 2 && ray.slopes[1] < 0.0f;
    const int plane = job.height * job.width;
    const int along_stride = ray.axis == 2 ? plane : lens.across, up_stride = ray.axis == 2 ? job.width : plane;
    const int advance = falls ? -along_stride : along_stride;
    const f32 step = ray.step(job), direction = falls ? -1.0f : 1.0f;
    f32 k = falls ? last : first;
    const f32* layer = (ray.axis == 0 ? job.other : job.volume) + i64(int(k) - firsts.along) * along_stride;
    f32* const pixel = job.views + (i64(thread.layer) * job.rows + thread.down) * job.columns + thread.across;
    f32 sum = *pixel;
#pragma unroll 4
    for (int left = int(last - first); left >= 0; --left, k += direction, layer += advance) {
        const f32 a = ray.at(0, k), b = ray.at(1, k);
        const bool is_taken = a >= low[0] && a < end[0] && b >= low[1] && b < end[1];
        const Between across(a), up(b);
        const u32 i = across.whole, j = up.whole - firsts.up;
        const f32* const corner = layer + i64(int(j)) * up_stride + int(i);
        const auto at = [&](u32 right, u32 above) {
            const bool is_here = is_taken && i + right < u32(lens.across) && j + above < u32(lens.up);
            return is_here ? __ldg(corner + i64(above) * up_stride + right) : 0.0f;
        };
        const f32 value = blend(blend(at(0, 0), at(1, 0), across.share), blend(at(0, 1), at(1, 1), across.share), up.share);
        if (is_taken) sum = fmaf(value, step, sum);
    }
    *pixel = sum;
}
