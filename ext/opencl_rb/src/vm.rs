//! Ruby as the core's host: giving up the GVL, and taking interrupts without jumping over Rust.

use std::cell::Cell;
use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::ptr::null_mut;
use std::time::Duration;

use magnus::rb_sys::{FromRawValue, protect};
use magnus::value::ReprValue;
use magnus::{Module, Ruby, Value, kwargs};
use opencl_rb_core::driver::error::{Formatted, Shown};
use opencl_rb_core::runtime::wait::Host;
use opencl_rb_core::{Error, Result};
use rb_sys::{Qnil, VALUE};

const SHORTEST_NAP: Duration = Duration::from_micros(100);
const LONGEST_NAP: Duration = Duration::from_millis(5);
const SECONDS_FOR_ROOTS: f64 = 60e-6;
const SECONDS_PER_SLOT: f64 = 1.2e-9;

pub struct Vm<'a> {
    pub ruby: &'a Ruby,
    /// The exception or jump that `Error::Interrupted` stands for.
    interrupt: Cell<Option<magnus::Error>>,
}

impl<'a> Vm<'a> {
    #[inline]
    pub fn new(ruby: &'a Ruby) -> Self {
        Self { ruby, interrupt: Cell::new(None) }
    }

    #[inline]
    pub fn take_interrupt(&self) -> Option<magnus::Error> {
        self.interrupt.take()
    }

    /// Keeps Ruby's exception for the boundary to raise.
    pub fn hold<T>(&self, outcome: std::result::Result<T, magnus::Error>) -> Result<T> {
        outcome.map_err(|interrupt| {
            self.interrupt.set(Some(interrupt));
            Error::Interrupted
        })
    }

    /// To `$stdout` or `$stderr`.
    pub fn write(&self, stream: &str, text: &str) -> Result<()> {
        self.hold(self.global(stream).and_then(|stream| stream.funcall::<_, _, Value>("write", (text,)))).map(drop)
    }

    fn global(&self, name: &str) -> std::result::Result<Value, magnus::Error> {
        let name = std::ffi::CString::new(name).unwrap_or_default();
        // SAFETY: called with the GVL, and protected.
        protect(|| unsafe { rb_sys::rb_gv_get(name.as_ptr()) }).map(|raw| unsafe { Value::from_raw(raw) })
    }

    fn check_interrupts(&self) -> Result<()> {
        self.hold(self.ruby.thread_check_ints())
    }
}

pub fn format(ruby: &Ruby, Formatted { format, values }: &Formatted) -> std::result::Result<Value, magnus::Error> {
    let values = ruby.ary_from_iter(values.iter().map(|value| match *value {
        Shown::Integer(integer) => ruby.integer_from_i128(integer).as_value(),
        Shown::Real(real) => ruby.into_value(real),
        Shown::Truth(truth) => ruby.into_value(truth),
    }));
    ruby.str_new(format).funcall("%", (values,))
}

struct Work<'a> {
    work: &'a mut (dyn FnMut() + Send),
    outcome: Option<std::thread::Result<()>>,
}

unsafe extern "C" fn run_work(task: *mut c_void) -> *mut c_void {
    // SAFETY: `unlocked` passes its own task, and waits.
    let task = unsafe { &mut *task.cast::<Work>() };
    task.outcome = Some(catch_unwind(AssertUnwindSafe(&mut *task.work)));
    null_mut()
}

impl Host for Vm<'_> {
    fn unlocked(&self, work: &mut (dyn FnMut() + Send)) -> Result<()> {
        let mut task = Work { work, outcome: None };
        loop {
            // SAFETY: the work calls no Ruby. This variant never raises; with an interrupt pending
            // it skips the work. No unblocking function is needed, as every sleep is short.
            unsafe { rb_sys::rb_thread_call_without_gvl2(Some(run_work), (&raw mut task).cast(), None, null_mut()) };
            match task.outcome.take() {
                Some(Ok(())) => return Ok(()),
                Some(Err(panic)) => resume_unwind(panic),
                None => self.check_interrupts()?,
            }
        }
    }

    fn pause(&self, waited: Duration, sleep: &mut (dyn FnMut() + Send)) -> Result<()> {
        // SAFETY: called with the GVL.
        let scheduler = unsafe { rb_sys::rb_fiber_scheduler_current() };
        if scheduler == Qnil as VALUE {
            self.unlocked(sleep)?;
            return self.check_interrupts();
        }
        let nap = (waited / 8).clamp(SHORTEST_NAP, LONGEST_NAP).as_secs_f64();
        // SAFETY: called with the GVL, and protected against jumps.
        self.hold(protect(|| unsafe { rb_sys::rb_fiber_scheduler_kernel_sleep(scheduler, rb_sys::rb_float_new(nap)) }))
            .map(drop)
    }

    fn warn(&self, message: &str) -> Result<()> {
        self.hold(self.ruby.module_kernel().funcall::<_, _, Value>("warn", (format!("opencl_rb: {message}"),)))
            .map(drop)
    }

    fn show_progress(&self, line: Option<&str>) -> Result<()> {
        let is_watched = || {
            let errors = self.global("$stderr")?;
            Ok(!self.global("$VERBOSE")?.is_nil() && errors.respond_to("tty?", false)? && errors.funcall("tty?", ())?)
        };
        let text = line.map_or(String::new(), |line| format!("opencl_rb: {line}"));
        if self.hold(is_watched())? { self.write("$stderr", &format!("\r\x1B[K{text}")) } else { Ok(()) }
    }

    fn print(&self, text: &Formatted) -> Result<()> {
        let print = |text| self.ruby.module_kernel().funcall::<_, _, Value>("print", (text,));
        self.hold(format(self.ruby, text).and_then(print)).map(drop)
    }

    /// A kernel writes to the process's own output, whatever `$stdout` has been set to.
    fn flush_output(&self) -> Result<()> {
        let flush = || {
            let output: Value = self.ruby.class_object().const_get("STDOUT")?;
            if output.funcall("closed?", ())? { Ok(output) } else { output.funcall("flush", ()) }
        };
        self.hold(flush()).map(drop)
    }

    /// By the heap's size, since a clock would also count the garbage, and so ask for ever more of it.
    fn collection_seconds(&self) -> f64 {
        let slots = self.ruby.gc_stat("heap_available_slots").unwrap_or(0);
        SECONDS_FOR_ROOTS + slots as f64 * SECONDS_PER_SLOT
    }

    fn collect_garbage(&self, is_full: bool) -> Result<bool> {
        self.hold(self.ruby.module_gc().funcall::<_, _, Value>("start", (kwargs!(self.ruby, "full_mark" => is_full),)))
            .map(|_| true)
    }
}
