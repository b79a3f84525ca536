# frozen_string_literal: true

require "opencl_rb"

program = OpenCL.build(<<~CL)
  kernel void saxpy(float a, global const float *x, global float *y) {
    size_t i = get_global_id(0);
    y[i] += a * x[i];
  }
CL
x = OpenCL.buffer(:float, [1, 2, 3])
y = OpenCL.buffer(:float, [10, 20, 30])
program[:saxpy].call(2, x, y, global: 3)
puts "#{y.to_a} on #{OpenCL.context.device.name}"
