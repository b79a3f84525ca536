# frozen_string_literal: true

module OpenCL
  # What {Device#supports?} can be asked, and how each is told.
  module Features
    NVIDIA = 0x10DE
    TESTS = {
      double: ->(device) { device.extensions.include?("cl_khr_fp64") },
      half: ->(device) { device.extensions.include?("cl_khr_fp16") },
      images: ->(device) { device.image_support },
      image2d_from_buffer: ->(device) { device.image_support && device.supports?("cl_khr_image2d_from_buffer") },
      svm: ->(device) { since(device, 2.0) && device.svm_capabilities&.include?(:coarse_grain_buffer) },
      fine_svm: ->(device) { since(device, 2.0) && device.svm_capabilities&.include?(:fine_grain_buffer) },
      pipes: ->(device) { since(device, 3.0) ? device.pipe_support : since(device, 2.0) },
      device_enqueue: ->(device) { since(device, 3.0) ? device.device_enqueue_capabilities&.any? : since(device, 2.0) },
      spirv: ->(device) { since(device, 2.1) && device.il_version&.any? { |il| il.start_with?("SPIR-V") } },
      sub_groups: ->(device) { since(device, 2.1) && device.max_num_sub_groups&.positive? },
      # PoCL 3 lists some, and crashes when one is launched.
      built_in_kernels: ->(device) { device.built_in_kernels&.any? && !device.platform.version.include?("PoCL 3.") },
      # NVIDIA crashes in releasing one.
      overlapping_sub_buffers: ->(device) { device.vendor_id != NVIDIA },
      linking: ->(device) { device.linker_available },
      partitioning: ->(device) { device.partition_properties&.any? && device.partition_max_sub_devices > 1 },
      out_of_order: ->(device) { device.queue_on_host_properties.include?(:out_of_order) },
      timers: ->(device) { since(device, 2.1) && device.platform.host_timer_resolution&.positive? },
      # Oclgrind spins for ever inside a flush that waits for one.
      user_events: ->(device) { !device.name.start_with?("Oclgrind") }
    }.freeze

    class << self
      # Loaders call a driver's missing entry points unchecked, so the version comes first.
      def since(device, version) = device.version[/\d+\.\d+/].to_f >= version

      def require(feature, devices)
        lacking = devices.find { |device| !device.supports?(feature) } or return

        raise UnsupportedError, "#{lacking.name} does not support #{feature}; ask device.supports?(:#{feature}) first"
      end
    end
  end
  private_constant :Features
end
