# frozen_string_literal: true

# What bounds checks cost, beside the gem with OPENCL_RB_CHECKED=0. With a folder, beside the gem whose lib/ that is.
# With --free, what they cost the host, on a driver whose launch does nothing.

require_relative "harness"

Bench.start_again_if_free

IS_FREE = ENV.key?("OPENCL_LAYERS")
CHILD = "#{__dir__}/bounds/child.rb".freeze
SIDES = [Bench::RUBY, ARGV.empty? ? Bench::RUBY : [RbConfig.ruby, "-I#{ARGV.first}"]]
        .zip([{}, { "OPENCL_RB_CHECKED" => "0" }]).freeze
PEER = ARGV.empty? ? "unchecked" : "other"
CACHES = %w[OPENCL_RB_CACHE_DIR POCL_CACHE_DIR CUDA_CACHE_PATH].freeze

def compare(title, measures, **keywords) = Bench.compare(title, measures.first, { PEER => measures.last }, **keywords)

def new_caches = Dir.mktmpdir(nil, Bench::SCRATCH).then { |folder| CACHES.to_h { |name| [name, "#{folder}/#{name}"] } }

# A whole process, from its start to its exit. The block gives its caches, and a number that changes its source.
def first_results(title, kernel, rounds: 5)
  measures = SIDES.each_with_index.map do |(ruby, variables), side|
    lambda do
      caches, number = yield(side)
      Bench.seconds { system({ **variables, **caches }, *ruby, CHILD, kernel, number.to_s, exception: true) }
    end
  end
  compare("#{kernel}, #{title}", measures, rounds:)
end

unless IS_FREE
  Bench.heading("A first result")
  kept = Array.new(2) { new_caches }
  %w[axpy gather].each do |kernel|
    first_results("empty caches", kernel) { [new_caches, 0] }
    first_results("a new source", kernel) { |side| [kept[side], rand(1 << 30)] }
    first_results("warm caches", kernel, rounds: 41) { |side| [kept[side], 0] }
  end
end

children = SIDES.map { |ruby, variables| IO.popen(variables, [*ruby, CHILD], "r+") }
measures = ->(*request) { children.map { |child| -> { Float(child.tap { _1.puts(request.join(" ")) }.gets) } } }
sizes = [1 << 10, 1 << (OpenCL.device.gpu? ? 24 : 20)].first(IS_FREE ? 1 : 2)
{ same: "Later launches", changing: "New sizes at every launch", reading: "New sizes, and a read, at every launch" }
  .first(IS_FREE ? 2 : 3).each do |kind, topic|
  Bench.heading(topic)
  %w[axpy smooth gather].product(sizes) do |kernel, size|
    compare("#{kernel}, #{size} items", measures[kind, kernel, size], rounds: IS_FREE ? 301 : 41)
  end
end
children.each(&:close)
