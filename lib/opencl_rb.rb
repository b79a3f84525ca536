# frozen_string_literal: true

if defined?(OpenCL) && OpenCL.respond_to?(:clGetPlatformIDs)
  raise LoadError, "opencl_rb cannot be loaded beside opencl_ruby_ffi: both define the module OpenCL"
end

require_relative "opencl_rb/binding"
require_relative "opencl_rb/nd_array"

# A block that `eval` or irb makes has no file, so its source must be kept. This comes last, to leave ours out.
RubyVM.keep_script_lines = true

# OpenCL for Ruby. Loading it touches no driver; the first use does.
module OpenCL
end
