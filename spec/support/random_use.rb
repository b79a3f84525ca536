# frozen_string_literal: true

# Four threads use the API at random, from its first use on, under interrupts and signals. It prints the count of
# each outcome. A wrong value or an undocumented exception ends it. Arguments: a seed, and a factor for the steps.

require "opencl_rb"
require_relative "random_use/user"
require_relative "random_use/wild_user"
require_relative "random_use/careful_user"

seed, scale = ARGV.map { |word| Integer(word) }
random = Random.new(seed)
shared = []
users = { WildUser.new(random.rand(2**60), shared) => 700, WildUser.new(random.rand(2**60), shared) => 700,
          CarefulUser.new(random.rand(2**60)) => 300, CarefulUser.new(random.rand(2**60)) => 300 }
outcomes = Hash.new(0)

trap("TERM") do
  doubled = (OpenCL.array([seed % 1000, 2]) * 2).to_a
  doubled == [seed % 1000 * 2, 4] ? outcomes["checked in a trap handler"] += 1 : abort("a trap handler got #{doubled}")
rescue OpenCL::DriverError => e
  raise unless e.function == "clWaitForEvents"
end

Thread.abort_on_exception = true
Thread.report_on_exception = false
threads = Thread.handle_interrupt(Interruption => :never) do
  users.map do |user, steps|
    Thread.new do
      user.run(steps * scale)
      # It stays, so that no late interrupt finds it unguarded.
      Thread.current[:is_done] = true
      sleep
    end
  end
end
until threads.all? { |thread| thread[:is_done] }
  sleep(random.rand * 0.004)
  threads.sample(random:).then { |thread| thread.raise(Interruption) unless thread.pending_interrupt? }
  Process.kill("TERM", Process.pid) if random.rand(25).zero?
end

OpenCL.profile { nil }
users.each_key { |user| outcomes.merge!(user.outcomes) { |_, all, more| all + more } }
outcomes.each { |name, count| puts "#{name}: #{count}" }
