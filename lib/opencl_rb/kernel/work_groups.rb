# frozen_string_literal: true

module OpenCL
  class Kernel < Resource
    # @return [Hash{Symbol => Object}] +:work_group_size+, +:compile_work_group_size+, +:local_mem_size+,
    #   +:preferred_work_group_size_multiple+ and +:private_mem_size+
    def work_group_info(device = context.device) = @native.work_group_info(device_index(device))

    # @param local [Integer, Array<Integer>] the size of the work-group in question
    # @return [Hash{Symbol => Integer}] +:max_sub_group_size+, +:sub_group_count+ and +:max_num_sub_groups+
    def sub_group_info(device = context.device, local:)
      index = device_index(device)
      Native.require_feature(:sub_groups, [device])
      sizes = Check.sizes(local, "local:").map { |side| Check.positive(side, "local:", device.max_work_group_size) }
      { max_sub_group_size: [0x2033, sizes], sub_group_count: [0x2034, sizes], max_num_sub_groups: [0x11B9, []] }
        .transform_values { |query, input| @native.sub_group_info(index, query, input) }
    end

    # Times the launch at each local size, on copies of the memory that it writes. A size that goes out of bounds
    # is passed over, unless all do.
    # @param candidates [Array] local sizes to try; by default the powers of two that fit
    # @yield [local] gives the arguments for that size, where they depend on it
    # @return [Integer, Array<Integer>, nil] the fastest, for +local:+; nil where the driver's own choice wins
    def tune(*arguments, global:, candidates: nil, offset: nil, checked: nil, **unknown, &arguments_for)
      Check.no_keywords(unknown, self, :tune, name)
      # A launch that has passed its check needs no second, which would be timed in its place.
      checks = [Check.checked(checked), @native.checks_all(checked) ? false : checked]
      Tuner.new({ global:, offset: }, checks) { |local| [self, arguments_for ? arguments_for.call(local) : arguments] }
           .fastest(candidates || Tuner.candidates(global, @native.max_group_size(0), arguments_for))
    end

    private

    def device_index(device)
      context.devices.index(device) or raise ArgumentError, "#{device.inspect} is not in this kernel's context"
    end
  end
end
