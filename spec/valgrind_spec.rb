# frozen_string_literal: true

RSpec.describe "the lifetime specs under valgrind", :valgrind do
  it "touch no memory that they should not, and release each handle once" do
    needs "valgrind"
    env = { **layer(:ledger, :zeroes_claimed_size), "OPENCL_RB_ISOLATE" => "0", "POCL_MAX_PTHREAD_COUNT" => "1",
                                                    "POCL_LLVM_CPU_NAME" => "x86-64", "POCL_KERNELLIB_NAME" => "sse2" }
    specs = [*Processes::RUBY, "-e", 'load Gem.bin_path("rspec-core", "rspec")',
             *%w[lifetime pending_command].map { |name| "#{__dir__}/api/#{name}_spec.rb" }]
    # A plain run fills PoCL's cache, for a processor that has none of the features that valgrind hides.
    succeeding(run(*specs, env:, chdir: Processes::ROOT))
    result = run("valgrind", "--undef-value-errors=no", "--fair-sched=yes", "--num-callers=40", "--log-file=#{SCRATCH}/valgrind.log",
                 "--suppressions=#{__dir__}/support/valgrind.supp", *specs, env:, timeout: 2400, chdir: Processes::ROOT)
    expect(succeeding(result).out).to include(" 0 failures")
    log = File.read("#{SCRATCH}/valgrind.log")
    expect(log[/ERROR SUMMARY: \d+/]).to eq("ERROR SUMMARY: 0"), log
    acquired, released, surplus = result.err.match(/ledger: acquired (\d+), released (\d+), surplus (\d+)/).captures.map(&:to_i)
    puts "  #{acquired} references taken, #{released} released"
    expect([acquired > 100, released, surplus]).to eq([true, acquired, 0])
  end
end
