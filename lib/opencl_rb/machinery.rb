# frozen_string_literal: true

# What is needed only once there is a device. The first use of OpenCL loads it, which keeps +require+ quick.

require "rbconfig"

%w[
  blocks callbacks kernel/launching kernel/tuner linalg/products loader/standard_input nd_array/products program/lazy
  route scope
].each { |part| require_relative part }

module OpenCL
  Native::Loader.start_helpers_with(RbConfig.ruby, EXTENSION)
end
