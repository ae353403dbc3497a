// Finds each pixel's ray once, for the many voxels that `cone_transposed` asks it about.
#include "cone.cuh"

extern "C" __global__ void __launch_bounds__(THREADS) cone_rays(const Arguments job) {
    const Thread thread(job);
    if (thread.across >= job.columns || thread.down >= job.rows) return;
    const Ray ray(job.poses[thread.layer], thread.across, job.first_row + thread.down);
    const int pixel = thread.down * job.columns + thread.across;
    const StoredRays stored(job, thread.layer);
    stored.lines[pixel] = {ray.slopes[0], ray.slopes[1], ray.starts[0], ray.starts[1]};
    stored.terms[pixel] = {job.views[i64(thread.layer) * job.rows * job.columns + pixel] * ray.step(job), __int_as_float(ray.axis)};
}
