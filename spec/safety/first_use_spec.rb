# frozen_string_literal: true

RSpec.describe "the first use of OpenCL" do
  it "gives every thread that races for it the same devices, context and arrays" do
    expect(ruby(<<~RUBY, env: empty_cache).lines).to eq(["[[true, 3, [2]]]", "1"])
      firsts = [-> { OpenCL.available? }, -> { OpenCL.devices }, -> { OpenCL.context }, -> { OpenCL.array([1]) }, -> { OpenCL.sampler }] * 2
      threads = firsts.map do |first|
        Thread.new do
          first.call
          [OpenCL.context, OpenCL.available?, OpenCL.array([1, 2]).sum, OpenCL.buffer(:int, size: 1, fill: 2).to_a]
        end
      end
      p threads.map { |thread| thread.value.drop(1) }.uniq, threads.map { |thread| thread.value.first.object_id }.uniq.size
    RUBY
  end

  it "goes on after any number of interrupts" do
    expect(ruby(<<~RUBY, env: empty_cache).lines).to eq(%w[true 3])
      require "timeout"
      tries = (1..).find do |try|
        Timeout.timeout(0.0005 * (3**try)) { OpenCL.array([1, 2]).sum }
      rescue Timeout::Error
        false
      end
      p tries > 2, OpenCL.array([1, 2]).sum
    RUBY
  end

  it "does not remember a shortage of descriptors, however many are left", :own_driver do
    expect(ruby(<<~RUBY, env: { **Processes::SYSTEM_POCL, **empty_cache }).lines).to eq(["false", "[OpenCL::AllocationError]", "[7]"])
      Process.setrlimit(:NOFILE, 64)
      files = []
      begin
        loop { files << File.open(__FILE__) }
      rescue Errno::EMFILE
        p OpenCL.available?
      end
      failures = []
      begin
        files.pop.close
        result = OpenCL.buffer(:int, size: 1).tap { |out| kernels[:put].call(out, 7, global: 1) }.to_a
      rescue OpenCL::Error, Errno::EMFILE => e
        failures << e.class
        retry
      end
      p (failures - [Errno::EMFILE]).uniq, result
    RUBY
  end

  it "may come in a trap handler, as may builds, arrays, callbacks and recordings" do
    expect(ruby(<<~RUBY, env: empty_cache).lines).to eq(["[[2, 4], [7], :complete]", "[[2, 4], [7], :complete]", "1"])
      results = Queue.new
      trap("TERM") do
        out = OpenCL.buffer(:int, size: 1)
        OpenCL.record { kernels[:put].call(out, 7, global: 1) }.call
        values = [(OpenCL.array([1, 2]) * 2).to_a, out.fill(0, size: 0).to_a]
        OpenCL.queue.marker.on_complete { |event| results << [*values, event.status] }
      end
      signal = -> { Process.kill("TERM", Process.pid) && p(results.pop) }
      signal.call
      mine = OpenCL.buffer(:int, size: 1)
      p OpenCL.record { signal.call && mine.fill(1) }.size
    RUBY
  end
end
