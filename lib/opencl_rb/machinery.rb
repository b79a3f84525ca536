# frozen_string_literal: true

# What is needed only once there is a device. The first use of OpenCL loads it, which keeps +require+ quick.

%w[
  text comments options envelope cache headers header_folder source debugging heredoc log_parser recipe recursion
  compiler build_failure progress linker_check builder dump probe layout_check reader struct_reader signatures
  kernel_names private_arrays spirv stack_probe lazy
].each { |part| require_relative "program/#{part}" }

%w[
  blocks buffer/host_data callbacks context/allocator context/buffer_maker device/features image/maker isolation
  kernel/bounds kernel/declaration kernel/tuner numo_bridge overruns loader/libraries loader/search
  loader/standard_input route scope named_structs struct_type/layout kernel/launching
].each { |part| require_relative part }

%w[
  mistaken_mask folds printer sources picking products histogram rounding quantiles runs repeats padding transforms
].each { |part| require_relative "nd_array/#{part}" }

%w[norms products least_squares].each { |part| require_relative "linalg/#{part}" }
