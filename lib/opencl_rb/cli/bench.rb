# frozen_string_literal: true

module OpenCL
  module CLI
    # +opencl_rb bench+
    class BenchCommand < Command
      KERNEL = "kernel void add(float a, global float *x, global const float *y, int n) { if (n) x[0] += a * y[0]; }"
      SECONDS = 0.3

      private

      def options(parser)
        parser.on("--size MIB", Integer, "The size of each transfer (default 64)")
        device_option(parser)
      end

      def run
        use_device
        puts OpenCL.context.device.name
        launches
        bandwidths([Check.positive(@settings.fetch(:size, 64), "--size") << 20,
                    OpenCL.context.device.global_mem_size / 8].min)
        0
      end

      def launches
        kernel = OpenCL.build(KERNEL)[:add]
        x, y = Array.new(2) { OpenCL.buffer(:float, [1]) }
        show("launch", time { 100.times { kernel.call(2.0, x, y, 1, global: 1) } } * 1e4, "us")
        show("launch and wait", time { kernel.call(2.0, x, y, 1, global: 1) } * 1e6, "us")
      end

      def bandwidths(bytes)
        string = "\1" * bytes
        buffer, other = Array.new(2) { OpenCL.buffer(:uchar, size: bytes) }
        pinned = OpenCL.pinned(:uchar, string)
        { "write from a String" => -> { buffer.write(string) }, "read to a String" => -> { buffer.read.clear },
          "write from pinned" => -> { buffer.write(pinned) }, "read to pinned" => -> { buffer.read(into: pinned) },
          "copy on the device" => -> { buffer.copy_to(other) } }
          .each { |name, transfer| show(name, bytes / time(&transfer) / 1e9, "GB/s") }
      end

      # The median, after one run to warm up.
      def time
        times = []
        until times.size > 3 && times.drop(1).sum > SECONDS
          start = now
          yield
          OpenCL.finish
          times << (now - start)
        end
        times.drop(1).sort[(times.size - 1) / 2]
      end

      def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)
      def show(name, figure, unit) = puts("  #{name.ljust(20)}#{format("%9.2f", figure)} #{unit}")
    end
  end
end
