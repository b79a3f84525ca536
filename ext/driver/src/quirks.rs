//! The one table of where drivers depart from the specification, or from each other.

use std::ops::Range;

/// What a device says of itself.
#[derive(Default)]
pub struct Identity {
    pub platform_name: String,
    pub platform_version: String,
    pub platform_vendor: String,
    pub device_name: String,
    pub device_version: String,
    pub driver_version: String,
    pub is_cpu: bool,
}

#[derive(Clone, Copy)]
enum Driver {
    IntelCpu,
    Nvidia,
    Oclgrind,
    Pocl,
    /// Its device without threads, which also has PoCL's rows.
    PoclBasic,
    PoclRemote,
    Rusticl,
}

impl Identity {
    /// All that a binary depends on.
    pub fn fields(&self) -> [&str; 5] {
        [&self.platform_name, &self.platform_version, &self.device_name, &self.device_version, &self.driver_version]
    }

    /// The hardware's vendor says nothing: NVIDIA's cards also run under Rusticl and PoCL.
    fn is(&self, driver: Driver) -> bool {
        let version = self.device_version.to_lowercase();
        match driver {
            Driver::IntelCpu => self.is_cpu && self.platform_vendor.starts_with("Intel"),
            Driver::Nvidia => self.platform_name.starts_with("NVIDIA"),
            Driver::Oclgrind => self.platform_name == "Oclgrind",
            Driver::Pocl => version.contains("pocl") && !version.contains("pocl-remote"),
            Driver::PoclBasic => {
                self.is(Driver::Pocl) && ["basic-", "cpu-minimal-"].iter().any(|it| self.device_name.starts_with(it))
            }
            Driver::PoclRemote => version.contains("pocl-remote"),
            Driver::Rusticl => self.platform_name == "rusticl",
        }
    }

    fn has_major_version_in(&self, versions: Range<u32>) -> bool {
        let major = self.driver_version.split('.').next().and_then(|major| major.parse().ok());
        major.is_some_and(|major| versions.contains(&major))
    }
}

/// Each row is a reason, a name, and the drivers that have it, with their major versions if not all do.
macro_rules! quirks {
    ($($(#[$reason:meta])+ $name:ident: $($driver:ident $(($versions:expr))?),+;)+) => {
        #[derive(Clone, Copy, Debug, Default, PartialEq)]
        pub struct Quirks {
            $($(#[$reason])+ pub $name: bool,)+
        }

        impl Quirks {
            pub(crate) fn of(identity: &Identity) -> Self {
                Self {
                    $($name: $(identity.is(Driver::$driver) $(&& identity.has_major_version_in($versions))?)||+,)+
                }
            }

            /// The quirks that either has.
            pub(crate) fn union(self, other: Self) -> Self {
                Self { $($name: self.$name || other.$name,)+ }
            }

            /// `None` for a name that is not in the table.
            pub fn named(&self, name: &str) -> Option<bool> {
                match name {
                    $(stringify!($name) => Some(self.$name),)+
                    _ => None,
                }
            }
        }
    };
}

quirks! {
    // Threads and waiting.

    /// A release waits for every running kernel, under a lock that stops all other calls.
    releases_stall: Nvidia;
    /// So does a build.
    builds_stall: Nvidia;
    /// The thread that serves unpinned host memory may need the lock of a call that waits for that very transfer.
    unpinned_transfers_deadlock: Nvidia;
    /// Two threads inside it corrupt it.
    has_no_locks: Oclgrind;
    /// Nothing runs until a flush, and then it runs inside that call.
    runs_inside_flush: Oclgrind;
    /// Nothing starts until a flush.
    waits_for_flush: Rusticl;
    /// It locks an event while its command runs, so a question about that event waits for the command.
    locks_running_events: Rusticl;
    /// A marker waits for every earlier command, whatever its wait list.
    markers_wait_for_all: Nvidia, Pocl, PoclRemote, Rusticl;
    /// Its sending thread may still write to the stack of a call that has returned.
    writes_after_returning: PoclRemote;
    /// It calls the commands of a server that has died complete.
    completes_lost_commands: PoclRemote;
    /// A failed user event corrupts the commands around it.
    failed_user_events_crash: Pocl, PoclRemote;
    /// A failed user event cancels later commands unreported (NVIDIA), fails its queue for good (Rusticl), or
    /// spares what waits for it through a marker (Intel).
    cancels_wrongly: IntelCpu, Nvidia, Rusticl;
    /// It spins for ever in a flush that waits for a user event.
    hangs_on_user_events: Oclgrind;

    // Memory.

    /// It takes memory at the first use, and aborts if there is none.
    allocates_at_first_use: Pocl;
    /// It checks each access against the allocation, and is too slow for a library's tuned kernels.
    simulates: Oclgrind;
    /// A fill drops the bits of its size beyond 32, and faults at such an offset.
    fills_count_in_32_bits: Nvidia;
    /// With room to spare, it now and then refuses shared virtual memory, and grants it when asked again.
    refuses_svm_in_passing: Nvidia;
    /// It crashes in releasing a sub-buffer that overlaps another.
    overlapping_sub_buffers_crash: Nvidia;
    /// It crashes in copying a sub-buffer's rectangle.
    sub_buffer_rectangles_crash: Pocl, PoclRemote;
    /// It crashes in migrating a sub-buffer, and later after any migration (NVIDIA), or frees its event twice (PoCL).
    migrations_crash: Nvidia, Pocl;
    /// It takes a box with as many rows as a row has bytes or pixels for one without gaps.
    miscopies_square_boxes: Rusticl;
    /// It takes a 1D array's layers for the third side of another kind of image, and overruns that.
    miscopies_1d_arrays: Rusticl;
    /// It copies no 1D array to or from a buffer, and refuses or misplaces several layers for another kind of image.
    copies_1d_arrays_only_by_rows: Nvidia;
    /// In a copy from an image, it multiplies the buffer's offset by the size of a pixel.
    scales_image_copy_offsets: Rusticl;
    /// It rounds a fill's colour towards zero.
    truncates_fill_colours: Pocl, PoclRemote;
    /// A command does not keep its samplers alive, nor its images over buffers.
    forgets_to_retain: Pocl, PoclRemote;

    // Launches.

    /// A kernel sees its offset, its global size, its group's id and the count of groups as signed 32-bit numbers.
    ranges_count_in_32_bits: Nvidia;
    /// On a CPU too, it runs a group's work-items as a GPU does, and a long loop in one ends early.
    runs_items_in_step: Rusticl;
    /// On a CPU, work-items share a private array that is not in registers, so it does not outlast a barrier.
    loses_arrays_at_barriers: Rusticl;
    /// In a struct passed by value, it rounds a number's offset down to a multiple of its size.
    misreads_unaligned_arguments: Rusticl;
    /// Its vectorized kernels make each lane's call in turn, even in a branch that no lane takes.
    calls_slow_vectors: IntelCpu;
    /// It reports groups of 256 for every kernel, runs larger ones, and refuses safely.
    understates_group_size: Nvidia;
    /// A whole group's private memory lies on one thread's stack, unreported and unchecked.
    private_memory_on_stack: Pocl;
    /// That thread is the caller's, and may be a fiber.
    runs_on_callers_stack: PoclBasic;
    /// It finds an image's buffer only while it sorts several memory arguments.
    lone_buffer_image_crashes: Pocl(0..7);
    /// Each launch that a command buffer replays is kept until exit, with its program.
    command_buffers_leak: IntelCpu;
    /// It lists built-in kernels, and crashes when one is launched.
    built_in_kernels_crash: Pocl(3..4);

    // Builds.

    /// A program's end corrupts a build that runs meanwhile. A launch or its event may end it, and a context has one.
    builds_race_releases: IntelCpu;
    /// It runs the system's linker at a kernel's first launch, and aborts if that fails.
    links_at_first_launch: Pocl;
    /// It names a file after each kernel, and aborts if that name is too long.
    names_files_after_kernels: Pocl(0..6);
    /// It builds on another machine, which has none of our files.
    builds_elsewhere: PoclRemote;
    /// A kernel with a built-in function's name gets the prefix `_cl_`.
    renames_built_ins: Pocl, PoclRemote;
    /// A link forgets that its parts asked for argument info. Other drivers reject the flag there.
    link_forgets_argument_info: Pocl, PoclRemote;
    /// Each part gets the oldest SPIR-V version that it needs, and parts that differ do not link.
    links_only_equal_spirv_versions: Rusticl;
    /// It finds a source in a cache of its own, or loses something in a binary.
    prefers_source_to_binaries: Nvidia, Oclgrind, Pocl, PoclRemote;
    /// The first build on each thread takes 0.2 s longer.
    loads_a_compiler_per_thread: IntelCpu;
    /// Its compiler crashes on a choice between a saturating cast and a constant.
    saturating_casts_crash: Rusticl;
    /// It gives barriers to a loop that all of a group go round alike, and among branches and jumps may then abort.
    mishandles_uniform_loops: Pocl, PoclRemote;
    /// Its vectorizer of loops regroups sums of reals, and miscounts with integers that wrap.
    misvectorizes_loops: IntelCpu;
    /// Its `rint` of a double rounds ties towards zero.
    misrounds_ties: Rusticl;
    /// It cannot run what `restrict` leaves in an inlined function, ignores `-w`, and rejects `-g`.
    mishandles_restrict: Oclgrind;
    /// It turns a vector of truths into 255s where its optimizer asks for 1s.
    misruns_optimized_vectors: Oclgrind;
    /// It cannot run some of what its optimizer makes, such as a rotation from two shifts.
    lacks_optimized_instructions: Oclgrind;
    /// Its compiler takes PTX in `asm` statements.
    accepts_inline_ptx: Nvidia;
    /// It counts a few bytes of its own into a kernel's local memory. A kernel that builds has room for them.
    pads_local_memory: Nvidia;
    /// A debugger finds the source only if `-s` names its file.
    debugger_needs_source_flag: IntelCpu;
    /// A kernel's symbol has the prefix `_pocl_kernel_`.
    prefixes_kernel_symbols: Pocl, PoclRemote;
}

#[cfg(test)]
mod tests {
    use super::*;

    fn quirks(platform_name: &str, device_version: &str, driver_version: &str) -> Quirks {
        Quirks::of(&Identity {
            platform_name: platform_name.into(),
            device_version: device_version.into(),
            driver_version: driver_version.into(),
            ..Identity::default()
        })
    }

    fn pocl(device: &str, version: &str) -> Quirks {
        quirks("Portable Computing Language", &format!("OpenCL 3.0 PoCL HSTR: {device}"), version)
    }

    #[test]
    fn an_unknown_driver_has_none() {
        assert_eq!(quirks("AMD Accelerated Parallel Processing", "OpenCL 2.0", "3581.0"), Quirks::default());
    }

    #[test]
    fn a_quirk_ends_with_its_last_version() {
        let crashes = ["3.1+debian", "6.0", "7.1", "10.0"].map(|it| pocl("cpu", it).lone_buffer_image_crashes);
        assert_eq!(crashes, [true, true, false, false]);
    }

    #[test]
    fn the_driver_counts_and_not_the_card() {
        let drivers = [
            quirks("NVIDIA CUDA", "OpenCL 3.0 CUDA", "580.178.04"),
            quirks("rusticl", "OpenCL 3.0", "25.0.7"),
            pocl("CUDA-sm_90", "7.1"),
        ];
        assert_eq!(drivers.map(|it| it.releases_stall), [true, false, false]);
        assert_eq!(drivers.map(|it| it.accepts_inline_ptx), [true, false, false]);
    }

    #[test]
    fn a_remote_device_lacks_the_local_faults() {
        let (local, remote) = (pocl("cpu", "7.1"), pocl("pocl-remote: cpu", "7.1"));
        assert_eq!([local.migrations_crash, remote.migrations_crash], [true, false]);
        assert!(local.union(remote).writes_after_returning && !local.writes_after_returning);
    }

    #[test]
    fn a_name_finds_its_row() {
        let oclgrind = quirks("Oclgrind", "OpenCL 1.2 (Oclgrind 21.10)", "Oclgrind 21.10");
        assert_eq!(["simulates", "builds_stall", "x"].map(|it| oclgrind.named(it)), [Some(true), Some(false), None]);
    }
}
