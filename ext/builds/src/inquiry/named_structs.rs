//! The latest struct that the user has declared under each name, for a plain Hash that is passed to a kernel.

use std::collections::BTreeMap;
use std::sync::Arc;

use opencl_rb_core::element::Record;
use parking_lot::Mutex;

static LATEST: Mutex<BTreeMap<String, Arc<Record>>> = Mutex::new(BTreeMap::new());

pub fn add(record: &Arc<Record>) {
    LATEST.lock().insert(record.name.clone(), record.clone());
}

pub(super) fn find(name: &str) -> Option<Arc<Record>> {
    LATEST.lock().get(name).cloned()
}
