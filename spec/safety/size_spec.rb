# frozen_string_literal: true

RSpec.describe "input that would expand beyond all measure", :own_driver do
  # Any expansion meets the cap on memory, or the limit on time.
  def refusals(attempts)
    ruby(<<~RUBY, env: Processes::SYSTEM_POCL, timeout: 60).lines
      small = OpenCL.buffer(:long, size: 4)
      array = OpenCL.array([1, 2]).tap(&:sum)
      put = kernels[:put]
      Process.setrlimit(:AS, File.read("/proc/self/status")[/VmSize:\\s+(\\d+)/, 1].to_i * 1024 + (2 << 30))
      #{attempts.map { |code| "begin; #{code}; puts :accepted; rescue Exception => e; puts e.class; end" }.join("\n")}
    RUBY
  end

  def expect_refusals(expected) = expect(expected.keys.zip(refusals(expected.keys)).to_h).to eq(expected.transform_values(&:name))

  it "refuses a Range by its size" do
    expect_refusals(
      "OpenCL.buffer(:long, 0..2**40)" => OpenCL::AllocationError, "OpenCL.buffer(:int, 0..2**40)" => RangeError,
      "OpenCL.pinned(:long, 0..2**40)" => OpenCL::AllocationError, "OpenCL.svm(:long, 0..2**40)" => OpenCL::AllocationError,
      "OpenCL.array(0..2**40)" => OpenCL::AllocationError, "small.write(0..2**40)" => IndexError,
      "small.write_async(0..2**40)" => IndexError, "small.mapped { |view| view.write(0..2**40) }" => IndexError,
      "OpenCL.buffer(:long, 0..)" => ArgumentError, "array[0..1] = 0..2**40" => TypeError,
      "OpenCL.image(:r, :float, 0..2**40, size: [2, 2])" => ArgumentError
    )
  end

  it "refuses an Array that holds itself, or one that holds the same others many times over" do
    endless = "[].then { |a| a << a << a }"
    vast = "(1..30).inject([1] * 4) { |inner, _| [inner] * 4 }"
    expect_refusals(
      "OpenCL.array(#{endless}, type: :int)" => ArgumentError, "OpenCL.buffer(:int, #{endless})" => TypeError,
      "OpenCL.wait(#{endless})" => ArgumentError, "small.fill(0, after: #{endless})" => ArgumentError,
      "OpenCL.build('', options: #{endless})" => TypeError, "put.call(small.as(:int), 1, global: #{endless})" => TypeError,
      "OpenCL.array(#{vast})" => OpenCL::AllocationError, "OpenCL.buffer(:int, #{vast})" => TypeError,
      "OpenCL.wait(#{vast})" => ArgumentError, "OpenCL::NDArray.zeros(#{vast})" => ArgumentError,
      "OpenCL.buffer(#{vast}, size: 1)" => TypeError, "OpenCL.device(#{vast})" => TypeError,
      "(1..40).inject(:int) { |inner, level| OpenCL.struct(\"S\#{level}\", a: inner, b: inner) }" => RangeError
    )
  end

  it "refuses headers that include each other many times over, unless they have guards" do
    headers = lambda do |guard|
      folder_of((0...40).to_h { |level| ["#{level}.h", "#{guard}\n#{%(#include "#{level + 1}.h"\n) * 2 if level < 39}"] }
                        .merge("main.cl" => %(#include "0.h"\n#{answering(1)})))
    end
    expect { OpenCL.build_file("#{headers[""]}/main.cl") }.to raise_error(ArgumentError, /includes headers more than \d+ times/)
    expect(answer_of(OpenCL.build_file("#{headers["#pragma once"]}/main.cl"))).to eq(1)
  end
end
