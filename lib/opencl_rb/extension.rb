# frozen_string_literal: true

module OpenCL
  # A precompiled gem has an extension for each Ruby; any other has the one built at installation.
  _, EXTENSION = [File.join(__dir__, RUBY_VERSION[/\d+\.\d+/]), "opencl_rb"]
                 .filter_map { |folder| $LOAD_PATH.resolve_feature_path("#{folder}/opencl_rb.so") }.first
  require EXTENSION || "opencl_rb/opencl_rb.so"

  Check = Native::Check
  ElementType = Native::ElementType
  private_constant :EXTENSION, :Native, :Check, :ElementType
end
