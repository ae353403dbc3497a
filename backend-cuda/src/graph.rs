//! CUDA graphs: chains of launches that the GPU takes as one.
//!
//! They are built node by node. Capturing a stream would make other libraries' device-wide waits fail meanwhile.

use std::ptr;
use std::sync::Arc;

use cudarc::driver::sys::{self, CUDA_KERNEL_NODE_PARAMS, CUgraph, CUgraphExec, CUgraphNode, CUresult};
use twinpath_core::Result;

use crate::context::Handle;
use crate::driver::{call, check};
use crate::loading;
use crate::module::{Function, Module};
use crate::notes::NotedLaunch;
use crate::stream::Stream;

pub(crate) struct LaunchGraph {
    handle: Handle<CUgraphExec>,
    _kernels: Vec<Arc<(Module, Function)>>,
    stream: Arc<Stream>,
}

impl LaunchGraph {
    pub(crate) fn new(stream: &Arc<Stream>, launches: &[NotedLaunch]) -> Result<Self> {
        let (mut draft, mut handle) = (ptr::null_mut(), ptr::null_mut());
        // SAFETY: both handles are valid for the write. The finished graph does not depend on its draft.
        let build = || unsafe {
            call!(cuGraphCreate(&mut draft, 0))?;
            let built = chain(draft, launches).and_then(|()| call!(cuGraphInstantiateWithFlags(&mut handle, draft, 0)));
            let _ = call!(cuGraphDestroy(draft));
            built
        };
        stream.context().enter(|| loading::between_loads(build))?;
        let _kernels = launches.iter().map(|launch| Arc::clone(&launch.kernel)).collect();
        Ok(Self { handle: Handle(handle), _kernels, stream: Arc::clone(stream) })
    }

    /// # Safety
    ///
    /// The memory of the launches is alive, and they may use it now.
    pub(crate) unsafe fn launch(&self) -> Result<()> {
        let _turn = self.stream.turn_to_launch();
        // SAFETY: the caller's promise, and the kernels are held.
        self.stream.context().enter(|| unsafe { call!(cuGraphLaunch(self.handle.0, self.stream.handle())) })
    }
}

impl Drop for LaunchGraph {
    fn drop(&mut self) {
        // SAFETY: nothing uses the handle any more. The driver lets a queued launch finish.
        self.stream.context().release(|| unsafe { call!(cuGraphExecDestroy(self.handle.0)) });
    }
}

/// `CUgraphEdgeData`.
#[repr(C)]
struct Edge {
    from_port: u8,
    to_port: u8,
    kind: u8,
    reserved: [u8; 5],
}

/// Lets a kernel start before the one in front of it has finished.
const EARLY_START: Edge = Edge { from_port: 1, to_port: 0, kind: 1, reserved: [0; 5] };

/// Adds a node for each launch, which follows the one before.
///
/// # Safety
///
/// The graph is alive, and the launches' context is current.
unsafe fn chain(graph: CUgraph, launches: &[NotedLaunch]) -> Result<()> {
    const NAME: &str = "cuGraphAddDependencies_v2";
    type AddEdges = unsafe extern "C" fn(CUgraph, &CUgraphNode, &CUgraphNode, &Edge, usize) -> CUresult;
    // SAFETY: the driver is loaded, and the type is that in cuda.h. Drivers have it from CUDA 12.3 on.
    let add_edges = unsafe { sys::culib().get::<AddEdges>(NAME.as_bytes()) }.ok();
    let mut last: Option<CUgraphNode> = None;
    for NotedLaunch { kernel, shape, words } in launches {
        let (mut node, mut arguments) = (ptr::null_mut(), [words.as_ptr().cast_mut().cast()]);
        let parameters = CUDA_KERNEL_NODE_PARAMS {
            func: kernel.1.handle(),
            gridDimX: shape.blocks[0],
            gridDimY: shape.blocks[1],
            gridDimZ: shape.blocks[2],
            blockDimX: shape.threads[0],
            blockDimY: shape.threads[1],
            blockDimZ: shape.threads[2],
            sharedMemBytes: shape.shared_bytes,
            kernelParams: arguments.as_mut_ptr(),
            extra: ptr::null_mut(),
            kern: ptr::null_mut(),
            ctx: ptr::null_mut(),
        };
        let early = add_edges.as_ref().zip(last).filter(|_| shape.starts_early);
        let awaited = if early.is_some() { &[] } else { last.as_slice() };
        // SAFETY: the caller's promise. The words are the kernel's one parameter, which the driver copies.
        unsafe {
            call!(cuGraphAddKernelNode_v2(&mut node, graph, awaited.as_ptr(), awaited.len(), &parameters))?;
            if let Some((add_edges, last)) = early {
                check(add_edges(graph, &last, &node, &EARLY_START, 1), NAME)?;
            }
        }
        last = Some(node);
    }
    Ok(())
}
