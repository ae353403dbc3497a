//! The pending nodes of the process, which are kept few and small.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, Weak};

use super::node::{HAS_ORPHANS, LARGE, Node, State};
use crate::backend::fork::PerProcess;
use crate::backend::threads::lock;

/// Past this many the oldest are computed, so that looking through them stays cheap.
const MOST_WAITING: usize = 256;

static WAITING: PerProcess<Mutex<Vec<Weak<Node>>>> = PerProcess::new();

/// Tells whether there are too many now.
pub(super) fn add(node: &Arc<Node>) -> bool {
    let mut waiting = lock(WAITING.get());
    while waiting.last().is_some_and(|last| last.strong_count() == 0) {
        waiting.pop();
    }
    waiting.push(Arc::downgrade(node));
    waiting.len() > MOST_WAITING
}

/// Those that a tensor shows, the oldest first. The others are forgotten.
pub(super) fn named() -> Vec<Arc<Node>> {
    let is_wanted = |node: &Arc<Node>| node.is_named() && node.is_pending();
    // These are dropped after the lock, since one may be the last hold on another library's memory.
    let mut nodes = Vec::new();
    lock(WAITING.get()).retain(|node| node.upgrade().is_some_and(|node| (is_wanted(&node), nodes.push(node)).0));
    nodes.retain(is_wanted);
    nodes
}

pub(super) fn oldest_of_too_many() -> Vec<Arc<Node>> {
    let mut nodes = named();
    nodes.truncate(nodes.len().saturating_sub(MOST_WAITING / 2));
    nodes
}

/// Those that alone keep more memory alive than their own values would take.
pub(super) fn wasteful() -> Vec<Arc<Node>> {
    if !(HAS_ORPHANS.load(Relaxed) && HAS_ORPHANS.swap(false, Relaxed)) {
        return Vec::new();
    }
    let mut nodes = named();
    nodes.retain(|node| held_bytes(node, &mut Vec::new()) >= node.bytes() + LARGE / 2);
    nodes
}

fn held_bytes(node: &Node, seen: &mut Vec<*const Node>) -> usize {
    let State::Pending(recipe) = node.state() else { return node.bytes() };
    let mut bytes = 0;
    for operand in recipe.operands.iter().map(|operand| &operand.node) {
        if !operand.is_named() && !seen.contains(&Arc::as_ptr(operand)) {
            seen.push(Arc::as_ptr(operand));
            bytes += held_bytes(operand, seen);
        }
    }
    bytes
}
