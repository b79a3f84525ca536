# frozen_string_literal: true

module OpenCL
  class Device
    PARTITIONS = { equally: 0x1086, by_counts: 0x1087, by_affinity_domain: 0x1088 }.freeze
    AFFINITY_DOMAINS = %i[numa l4_cache l3_cache l2_cache l1_cache next_partitionable].freeze

    types = Queries::Flags.new([nil, :cpu, :gpu, :accelerator, :custom])
    floats = Queries::Flags.new(%i[denorm inf_nan round_to_nearest round_to_zero round_to_inf fma soft_float
                                   correctly_rounded_divide_sqrt])
    caches = Queries::Choice.new({ 0 => :none, 1 => :read_only, 2 => :read_write })
    locals = Queries::Choice.new({ 0 => :none, 1 => :local, 2 => :global })
    execution = Queries::Flags.new(%i[kernel native_kernel])
    queues = Queries::Flags.new(%i[out_of_order profiling on_device on_device_default])
    domains = Queries::Flags.new(AFFINITY_DOMAINS)
    svm = Queries::Flags.new(%i[coarse_grain_buffer fine_grain_buffer fine_grain_system atomics])
    atomics = Queries::Flags.new(%i[order_relaxed order_acq_rel order_seq_cst scope_work_item scope_work_group
                                    scope_device scope_all_devices])
    enqueue = Queries::Flags.new(%i[supported replaceable_default])
    partitions = ->(bytes) { Queries.sizes(bytes).filter_map { |code| PARTITIONS.key(code) } }
    partition = ->(bytes) { PARTITIONS.key(Queries.sizes(bytes).first) }

    QUERIES = {
      types: [0x1000, types],
      vendor_id: [0x1001, :number],
      max_compute_units: [0x1002, :number],
      max_work_item_dimensions: [0x1003, :number],
      max_work_group_size: [0x1004, :number],
      max_work_item_sizes: [0x1005, :sizes],
      preferred_vector_width_char: [0x1006, :number],
      preferred_vector_width_short: [0x1007, :number],
      preferred_vector_width_int: [0x1008, :number],
      preferred_vector_width_long: [0x1009, :number],
      preferred_vector_width_float: [0x100A, :number],
      preferred_vector_width_double: [0x100B, :number],
      max_clock_frequency: [0x100C, :number],
      address_bits: [0x100D, :number],
      max_read_image_args: [0x100E, :number],
      max_write_image_args: [0x100F, :number],
      max_mem_alloc_size: [0x1010, :number],
      image2d_max_width: [0x1011, :number],
      image2d_max_height: [0x1012, :number],
      image3d_max_width: [0x1013, :number],
      image3d_max_height: [0x1014, :number],
      image3d_max_depth: [0x1015, :number],
      image_support: [0x1016, :boolean],
      max_parameter_size: [0x1017, :number],
      max_samplers: [0x1018, :number],
      mem_base_addr_align: [0x1019, :number],
      min_data_type_align_size: [0x101A, :number],
      single_fp_config: [0x101B, floats],
      global_mem_cache_type: [0x101C, caches],
      global_mem_cacheline_size: [0x101D, :number],
      global_mem_cache_size: [0x101E, :number],
      global_mem_size: [0x101F, :number],
      max_constant_buffer_size: [0x1020, :number],
      max_constant_args: [0x1021, :number],
      local_mem_type: [0x1022, locals],
      local_mem_size: [0x1023, :number],
      error_correction_support: [0x1024, :boolean],
      profiling_timer_resolution: [0x1025, :number],
      endian_little: [0x1026, :boolean],
      available: [0x1027, :boolean],
      compiler_available: [0x1028, :boolean],
      execution_capabilities: [0x1029, execution],
      queue_on_host_properties: [0x102A, queues],
      name: [0x102B, :text],
      vendor: [0x102C, :text],
      driver_version: [0x102D, :text],
      profile: [0x102E, :text],
      version: [0x102F, :text],
      extensions: [0x1030, :words],
      double_fp_config: [0x1032, floats],
      half_fp_config: [0x1033, floats],
      preferred_vector_width_half: [0x1034, :number],
      host_unified_memory: [0x1035, :boolean],
      native_vector_width_char: [0x1036, :number],
      native_vector_width_short: [0x1037, :number],
      native_vector_width_int: [0x1038, :number],
      native_vector_width_long: [0x1039, :number],
      native_vector_width_float: [0x103A, :number],
      native_vector_width_double: [0x103B, :number],
      native_vector_width_half: [0x103C, :number],
      opencl_c_version: [0x103D, :text],
      linker_available: [0x103E, :boolean],
      built_in_kernels: [0x103F, :list],
      image_max_buffer_size: [0x1040, :number],
      image_max_array_size: [0x1041, :number],
      partition_max_sub_devices: [0x1043, :number],
      partition_properties: [0x1044, partitions],
      partition_affinity_domain: [0x1045, domains],
      partition_type: [0x1046, partition],
      preferred_interop_user_sync: [0x1048, :boolean],
      printf_buffer_size: [0x1049, :number],
      image_pitch_alignment: [0x104A, :number],
      image_base_address_alignment: [0x104B, :number],
      max_read_write_image_args: [0x104C, :number],
      max_global_variable_size: [0x104D, :number],
      queue_on_device_properties: [0x104E, queues],
      queue_on_device_preferred_size: [0x104F, :number],
      queue_on_device_max_size: [0x1050, :number],
      max_on_device_queues: [0x1051, :number],
      max_on_device_events: [0x1052, :number],
      svm_capabilities: [0x1053, svm],
      global_variable_preferred_total_size: [0x1054, :number],
      max_pipe_args: [0x1055, :number],
      pipe_max_active_reservations: [0x1056, :number],
      pipe_max_packet_size: [0x1057, :number],
      preferred_platform_atomic_alignment: [0x1058, :number],
      preferred_global_atomic_alignment: [0x1059, :number],
      preferred_local_atomic_alignment: [0x105A, :number],
      il_version: [0x105B, :words],
      max_num_sub_groups: [0x105C, :number],
      sub_group_independent_forward_progress: [0x105D, :boolean],
      numeric_version: [0x105E, :version],
      extensions_with_version: [0x1060, :named_versions],
      ils_with_version: [0x1061, :named_versions],
      built_in_kernels_with_version: [0x1062, :named_versions],
      atomic_memory_capabilities: [0x1063, atomics],
      atomic_fence_capabilities: [0x1064, atomics],
      non_uniform_work_group_support: [0x1065, :boolean],
      opencl_c_all_versions: [0x1066, :named_versions],
      preferred_work_group_size_multiple: [0x1067, :number],
      work_group_collective_functions_support: [0x1068, :boolean],
      generic_address_space_support: [0x1069, :boolean],
      opencl_c_features: [0x106F, :named_versions],
      device_enqueue_capabilities: [0x1070, enqueue],
      pipe_support: [0x1071, :boolean],
      latest_conformance_version_passed: [0x1072, :text]
    }.freeze
    private_constant :PARTITIONS, :AFFINITY_DOMAINS, :QUERIES
  end
end
