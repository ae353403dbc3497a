//! Graphs, and a count of what is launched.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use crate::machine::Resource;
use crate::{begin, machine};

static LAUNCHES: AtomicUsize = AtomicUsize::new(0);

/// The launches of kernels and of graphs since this was last called.
#[unsafe(no_mangle)]
pub extern "C" fn fake_take_launches() -> usize {
    LAUNCHES.swap(0, Relaxed)
}

/// Does `work` with a graph, unless the call is due to fail.
fn using(graph: usize, work: impl FnOnce()) -> u32 {
    let code = begin("cuGraph");
    if !machine().live.contains_key(&graph) {
        machine().misuse("the use of a graph that does not exist");
    } else if code == 0 {
        work();
    }
    code
}

#[unsafe(no_mangle)]
pub extern "C" fn cuLaunchKernelEx() -> u32 {
    LAUNCHES.fetch_add(1, Relaxed);
    begin("cuLaunchKernelEx")
}

#[unsafe(no_mangle)]
pub extern "C" fn cuGraphAddKernelNode_v2(node: &mut usize, graph: usize) -> u32 {
    using(graph, || *node = 1)
}

#[unsafe(no_mangle)]
pub extern "C" fn cuGraphAddDependencies_v2(graph: usize) -> u32 {
    using(graph, || ())
}

#[unsafe(no_mangle)]
pub extern "C" fn cuGraphInstantiateWithFlags(finished: &mut usize, draft: usize) -> u32 {
    using(draft, || *finished = machine().create(Resource::Other))
}

#[unsafe(no_mangle)]
pub extern "C" fn cuGraphLaunch(graph: usize) -> u32 {
    LAUNCHES.fetch_add(1, Relaxed);
    using(graph, || ())
}
