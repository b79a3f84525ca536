# frozen_string_literal: true

module OpenCL
  # What {Device#supports?} can be asked, and how each is told.
  module Features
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
      built_in_kernels: ->(device) { device.built_in_kernels&.any? && lacks(device, :built_in_kernels_crash) },
      overlapping_sub_buffers: ->(device) { lacks(device, :overlapping_sub_buffers_crash) },
      linking: ->(device) { device.linker_available },
      partitioning: ->(device) { device.partition_properties&.any? && device.partition_max_sub_devices > 1 },
      out_of_order: ->(device) { device.queue_on_host_properties.include?(:out_of_order) },
      timers: ->(device) { since(device, 2.1) && device.platform.host_timer_resolution&.positive? },
      user_events: ->(device) { lacks(device, :hangs_on_user_events) }
    }.freeze

    class << self
      # Loaders call a driver's missing entry points unchecked, so the version comes first.
      def since(device, version) = device.version[/\d+\.\d+/].to_f >= version

      def lacks(device, quirk) = !Native.has_quirk(device, quirk)

      # Older ones lack calls that every context makes.
      def recent_enough?(device) = since(device, 1.2)

      # They are a part of OpenCL 2.x, which has no query for them.
      def uneven_groups?(device) = device.non_uniform_work_group_support || (since(device, 2.0) && !since(device, 3.0))

      def require(feature, devices)
        lacking = devices.find { |device| !device.supports?(feature) } or return

        raise UnsupportedError, "#{lacking.name} does not support #{feature}; ask device.supports?(:#{feature}) first"
      end
    end
  end
  private_constant :Features
end
