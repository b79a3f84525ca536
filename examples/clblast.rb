# frozen_string_literal: true

# Calls CLBlast on the gem's buffers, through Fiddle.

require "fiddle"
require "opencl_rb"

x = OpenCL.buffer(:float, [1, 2, 3])
y = OpenCL.buffer(:float, [10, 20, 30])

# Fiddle.dlopen would put the loader in global scope, where it hangs some drivers.
library = Fiddle::Handle.new("libclblast.so.1", Fiddle::RTLD_LAZY)
size = Fiddle::TYPE_SIZE_T
pointer = Fiddle::TYPE_VOIDP
saxpy = Fiddle::Function.new(library["CLBlastSaxpy"],
                             [size, Fiddle::TYPE_FLOAT, pointer, size, size, pointer, size, size, pointer, pointer],
                             Fiddle::TYPE_INT)

event = [0].pack("J")
status = saxpy.call(x.size, 2.0, x.raw_handle, 0, 1, y.raw_handle, 0, 1, [OpenCL.queue.raw_handle].pack("J"), event)
abort "CLBlast failed with status #{status}" unless status.zero?

# from_raw_handle takes a reference of its own, so the one that CLBlast gave is still ours to drop.
done = OpenCL::Event.from_raw_handle(event.unpack1("J"))
Fiddle::Function.new(library["clReleaseEvent"], [pointer], Fiddle::TYPE_INT).call(event.unpack1("J"))
p y.to_a(after: done)
