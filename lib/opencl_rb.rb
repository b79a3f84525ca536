# frozen_string_literal: true

if defined?(OpenCL) && OpenCL.respond_to?(:clGetPlatformIDs)
  raise LoadError, "opencl_rb cannot be loaded beside opencl_ruby_ffi: both define the module OpenCL"
end

require_relative "opencl_rb/version"
require_relative "opencl_rb/errors"
require_relative "opencl_rb/extension"
require_relative "opencl_rb/check"
require_relative "opencl_rb/settings"
require_relative "opencl_rb/units"
require_relative "opencl_rb/aside"
require_relative "opencl_rb/factory"
require_relative "opencl_rb/scope"
require_relative "opencl_rb/wrapper"
require_relative "opencl_rb/resource"
require_relative "opencl_rb/queries"
require_relative "opencl_rb/platform"
require_relative "opencl_rb/device"
require_relative "opencl_rb/loader"
require_relative "opencl_rb/element_type"
require_relative "opencl_rb/named_structs"
require_relative "opencl_rb/route"
require_relative "opencl_rb/event"
require_relative "opencl_rb/command_queue"
require_relative "opencl_rb/recorder"
require_relative "opencl_rb/recording"
require_relative "opencl_rb/buffer"
require_relative "opencl_rb/literal"
require_relative "opencl_rb/kernel"
require_relative "opencl_rb/program"
require_relative "opencl_rb/context"
require_relative "opencl_rb/default_context"
require_relative "opencl_rb/shortcuts"

require_relative "opencl_rb/parts"

# OpenCL for Ruby. Loading it touches no driver; the first use does.
module OpenCL
end
