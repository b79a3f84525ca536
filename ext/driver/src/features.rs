//! What a device may lack, and how each is told.

use opencl_sys::*;

use crate::info::Info;
use crate::quirks::Quirks;

macro_rules! features {
    ($($name:ident)+) => {
        #[derive(Clone, Copy)]
        pub struct Features {
            $(pub $name: bool,)+
        }

        impl Features {
            pub const NAMES: &[&str] = &[$(stringify!($name)),+];

            pub fn named(&self, name: &str) -> Option<bool> {
                Self::NAMES.iter().position(|known| *known == name).map(|index| [$(self.$name),+][index])
            }
        }
    };
}

features! {
    double half images image2d_from_buffer svm fine_svm pipes device_enqueue spirv sub_groups built_in_kernels
    overlapping_sub_buffers linking partitioning out_of_order timers user_events
}

impl Features {
    /// Loaders call a driver's missing entry points unchecked, so the version comes first.
    pub(crate) fn of(device: Info, platform: Info, version: (u32, u32), quirks: &Quirks) -> Self {
        let (number, text) = (|query| device.u64(query).unwrap_or(0), |query| device.text(query).unwrap_or_default());
        let extensions = text(CL_DEVICE_EXTENSIONS);
        let has = |wanted| extensions.split_whitespace().any(|extension| extension == wanted);
        let optional_since_3 = |query| version.0 == 2 || (version.0 > 2 && number(query) != 0);
        let sharing = if version.0 >= 2 { number(CL_DEVICE_SVM_CAPABILITIES) } else { 0 };
        let ways = device.sizes(CL_DEVICE_PARTITION_PROPERTIES).unwrap_or_default();
        let known_ways = CL_DEVICE_PARTITION_EQUALLY as usize..=CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN as usize;
        let images = number(CL_DEVICE_IMAGE_SUPPORT) != 0;
        Self {
            double: has("cl_khr_fp64"),
            half: has("cl_khr_fp16"),
            images,
            image2d_from_buffer: images && has("cl_khr_image2d_from_buffer"),
            svm: sharing & CL_DEVICE_SVM_COARSE_GRAIN_BUFFER != 0,
            fine_svm: sharing & CL_DEVICE_SVM_FINE_GRAIN_BUFFER != 0,
            pipes: optional_since_3(CL_DEVICE_PIPE_SUPPORT),
            device_enqueue: optional_since_3(CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES),
            spirv: version >= (2, 1) && text(CL_DEVICE_IL_VERSION).contains("SPIR-V"),
            sub_groups: version >= (2, 1) && number(CL_DEVICE_MAX_NUM_SUB_GROUPS) != 0,
            built_in_kernels: !quirks.built_in_kernels_crash
                && text(CL_DEVICE_BUILT_IN_KERNELS).contains(char::is_alphanumeric),
            overlapping_sub_buffers: !quirks.overlapping_sub_buffers_crash,
            linking: number(CL_DEVICE_LINKER_AVAILABLE) != 0,
            partitioning: ways.iter().any(|way| known_ways.contains(way))
                && number(CL_DEVICE_PARTITION_MAX_SUB_DEVICES) > 1,
            out_of_order: number(CL_DEVICE_QUEUE_ON_HOST_PROPERTIES) & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0,
            timers: version >= (2, 1) && platform.u64(CL_PLATFORM_HOST_TIMER_RESOLUTION).is_ok_and(|it| it > 0),
            user_events: !quirks.hangs_on_user_events,
        }
    }
}
