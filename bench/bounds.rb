# frozen_string_literal: true

# What bounds checks cost, beside the gem with OPENCL_RB_CHECKED=0. With a folder, beside the gem whose lib/ that is.

require_relative "harness"

CHILD = "#{__dir__}/bounds/child.rb".freeze
SIDES = [Bench::RUBY, ARGV.empty? ? Bench::RUBY : [RbConfig.ruby, "-I#{ARGV.first}"]]
        .zip([{}, { "OPENCL_RB_CHECKED" => "0" }]).freeze
PEER = ARGV.empty? ? "unchecked" : "other"
CACHES = %w[OPENCL_RB_CACHE_DIR POCL_CACHE_DIR CUDA_CACHE_PATH].freeze

def compare(title, measures, **keywords) = Bench.compare(title, measures.first, { PEER => measures.last }, **keywords)

def new_caches = Dir.mktmpdir(nil, Bench::SCRATCH).then { |folder| CACHES.to_h { |name| [name, "#{folder}/#{name}"] } }

# A whole process, from its start to its exit. The block gives its caches, and a number that changes its source.
def first_results(title, kernel)
  measures = SIDES.each_with_index.map do |(ruby, variables), side|
    lambda do
      caches, number = yield(side)
      Bench.seconds { system({ **variables, **caches }, *ruby, CHILD, kernel, number.to_s, exception: true) }
    end
  end
  compare("#{kernel}, #{title}", measures, rounds: 5)
end

Bench.heading("A first result")
kept = Array.new(2) { new_caches }
%w[axpy gather].each do |kernel|
  first_results("empty caches", kernel) { [new_caches, 0] }
  first_results("a new source", kernel) { |side| [kept[side], rand(1 << 30)] }
  first_results("warm caches", kernel) { |side| [kept[side], 0] }
end

children = SIDES.map { |ruby, variables| IO.popen(variables, [*ruby, CHILD], "r+") }
measures = ->(*request) { children.map { |child| -> { Float(child.tap { _1.puts(request.join(" ")) }.gets) } } }
large = 1 << (OpenCL.device.gpu? ? 24 : 20)
{ "Later launches" => [%w[same]], "Sizes that change at every launch" => [%w[changing], ["reading", ", with a read"]] }
  .each do |topic, kinds|
  Bench.heading(topic)
  kinds.product(%w[axpy smooth gather], [1 << 10, large]) do |(kind, remark), kernel, size|
    compare("#{kernel}, #{size} items#{remark}", measures[kind, kernel, size], rounds: 15)
  end
end
children.each(&:close)
