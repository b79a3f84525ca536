# frozen_string_literal: true

module OpenCL
  # The files that +require+ leaves for later.
  module Parts
    PUBLIC = {
      AsyncRead: "async_read", BLAS: "blas", HostView: "host_view", Image: "image", NDArray: "nd_array", Pipe: "pipe",
      Profile: "profile", Sampler: "sampler", Snapshot: "snapshot", StructType: "struct_type", UserEvent: "user_event"
    }.freeze
    PRIVATE = {
      Callbacks: "callbacks", ImageMaker: "image/maker", Isolation: "isolation", NumoBridge: "numo_bridge",
      PrivateArrays: "program/private_arrays", SpirV: "program/spirv", StackProbe: "program/stack_probe",
      Tuner: "kernel/tuner"
    }.freeze
    TOOLS = { CLI: "cli", Doctor: "doctor" }.freeze

    # A trap handler cannot load a file, so the first use of OpenCL loads these.
    def self.load_all = PUBLIC.merge(PRIVATE).each_key { |name| OpenCL.const_get(name) }
  end

  Parts::PUBLIC.merge(Parts::PRIVATE, Parts::TOOLS).each { |name, file| autoload name, File.join(__dir__, file) }
  private_constant :Parts, *Parts::PRIVATE.keys, *Parts::TOOLS.keys
end
