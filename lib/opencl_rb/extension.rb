# frozen_string_literal: true

# A precompiled gem has an extension for each Ruby; any other has the one built at installation.
precompiled = File.join(__dir__, RUBY_VERSION[/\d+\.\d+/], "opencl_rb.so")
require File.exist?(precompiled) ? precompiled : "opencl_rb/opencl_rb.so"

module OpenCL
  private_constant :Native
end
