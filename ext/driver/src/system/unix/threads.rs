//! Threads that drivers start.

use std::mem::MaybeUninit;

/// The stack, in bytes, of a thread that asks for no size.
pub fn default_stack_size() -> usize {
    let (mut attributes, mut size) = (MaybeUninit::uninit(), 0);
    // SAFETY: the attributes are initialised before they are read, and destroyed after.
    unsafe {
        libc::pthread_attr_init(attributes.as_mut_ptr());
        libc::pthread_attr_getstacksize(attributes.as_ptr(), &mut size);
        libc::pthread_attr_destroy(attributes.as_mut_ptr());
    }
    size
}
