# frozen_string_literal: true

# A gravitating cluster, stepped by leapfrog: ruby nbody.rb [BODIES] [STEPS]

require "opencl_rb"

count = Integer(ARGV[0] || 2048)
steps = Integer(ARGV[1] || 200)
STEP = 0.002

Body = OpenCL.struct("Body", at: :float3, velocity: :float3, mass: :float)

program = OpenCL.build(<<~CL, headers: { "body.h" => Body.to_source }, define: { SOFTENING: "0.01f" })
  #include "body.h"

  static float softened_inverse(float3 offset) { return rsqrt(dot(offset, offset) + SOFTENING); }

  kernel void attract(global const Body *bodies, global float3 *accelerations, int count) {
    int i = get_global_id(0);
    float3 sum = 0;
    for (int j = 0; j < count; j++) {
      float3 offset = bodies[j].at - bodies[i].at;
      float inverse = softened_inverse(offset);
      sum += offset * (bodies[j].mass * inverse * inverse * inverse);
    }
    accelerations[i] = sum;
  }

  kernel void kick(global Body *bodies, global const float3 *accelerations, float time) {
    bodies[get_global_id(0)].velocity += time * accelerations[get_global_id(0)];
  }

  kernel void drift(global Body *bodies, float time) {
    bodies[get_global_id(0)].at += time * bodies[get_global_id(0)].velocity;
  }

  kernel void energy(global const Body *bodies, global float *energies, int count) {
    int i = get_global_id(0);
    float potential = 0;
    for (int j = 0; j < count; j++)
      if (j != i) potential -= bodies[j].mass * softened_inverse(bodies[j].at - bodies[i].at);
    energies[i] = bodies[i].mass * (dot(bodies[i].velocity, bodies[i].velocity) + potential) / 2;
  }
CL

random = Random.new(7)
vector = ->(scale) { Array.new(3) { random.rand(-scale..scale) } }
bodies = OpenCL.buffer(Body, Array.new(count) { { at: vector[1.0], velocity: vector[0.3], mass: 1.0 / count } })
accelerations = OpenCL.buffer(:float3, size: count)
energies = OpenCL::NDArray.zeros(count)

total_energy = lambda do
  program[:energy].call(bodies, energies, count, global: count)
  energies.sum
end

local = program[:attract].tune(bodies, accelerations, count, global: count)
leapfrog = OpenCL.record do
  program[:drift].call(bodies, STEP / 2, global: count)
  program[:attract].call(bodies, accelerations, count, global: count, local:)
  program[:kick].call(bodies, accelerations, STEP, global: count)
  program[:drift].call(bodies, STEP / 2, global: count)
end

before = total_energy.call
puts(OpenCL.profile { steps.times { leapfrog.call } })
after = total_energy.call
puts "the first body is at #{bodies[0][:at].map { |coordinate| coordinate.round(3) }}"
puts format("energy %.5f, then %.5f: a drift of %.6f", before, after, ((after - before) / before).abs)
