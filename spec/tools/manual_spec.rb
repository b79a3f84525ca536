# frozen_string_literal: true

RSpec.describe "the manual" do
  pages = Dir.glob("{README,CONTRIBUTING,docs/*}.md", base: Processes::ROOT).to_h do |page|
    [page, File.read("#{Processes::ROOT}/#{page}", encoding: "UTF-8")]
  end

  # Turns the comments that state a value or an exception into checks.
  def checking(code)
    code.gsub(/^(.+?) +# (=>|raises) (.+)$/) do |line|
      expression, claim, expected = Regexp.last_match.captures
      failure = "abort(#{"#{line.strip}\nbut got ".inspect} + actual.inspect)"
      next "(#{expression}).then { |actual| actual == (#{expected}) or #{failure} }" if claim == "=>"

      "begin; actual = (#{expression}); rescue #{expected}; else; #{failure}; end"
    end
  end

  def run_snippets(code) = ruby(%(#{'require "rspec/autorun"' if code.include?("RSpec")}\n#{checking(code)}), chdir: folder_of({}))

  # On Arm, PoCL prints such a line when `info` asks for the clock rate.
  def complaints(code)
    lines = run_snippets(code).err.lines
    RUBY_PLATFORM.start_with?("aarch64") ? lines.grep_v(/\Apocl warning: .* incomplete implementation .*clGetDeviceInfo/) : lines
  end

  def anchors(text) = text.scan(/^#+ (.+)/).map { |(heading)| heading.downcase.delete("^a-z0-9 _-").tr(" ", "-") }

  pages.each do |page, text|
    code = text.scan(/^```ruby\n(.*?)^```$/m).join
    it("runs the snippets of #{page}") { expect(complaints(code)).to be_empty } unless code.empty?

    it "has no broken link in #{page}" do
      broken = text.scan(/\]\(([^):#]*)(?:#([^)]+))?\)/).reject do |file, anchor|
        path = File.expand_path(file.empty? ? File.basename(page) : file, File.dirname("#{Processes::ROOT}/#{page}"))
        File.exist?(path) && (anchor.nil? || anchors(File.read(path, encoding: "UTF-8")).include?(anchor))
      end
      expect(broken).to be_empty
    end
  end

  it "fails a snippet whose comment is untrue" do
    expect { run_snippets("1 + 1 # => 3") }.to raise_error(/but got 2/)
    expect { run_snippets("1 + 1 # raises TypeError") }.to raise_error(/but got 2/)
  end

  it "gives each function of the Array API a method that exists" do
    rows = pages["docs/array-api.md"].scan(/^\| (.+?) \| (.*`.*|those of.*) \|$/).map { |cells| cells.map { _1.scan(/`(.+?)`/).flatten } }
    same, renamed = rows.partition.with_index { |_, at| at < 6 }
    expect([same.first(4).flat_map(&:last).size + renamed.flat_map(&:first).size, *same.drop(4).map { _1.last.size }]).to eq([136, 14, 23])
    expect(OpenCL::Linalg).to respond_to(*same.last.last)
    makers, others = (rows - [same.last]).flat_map(&:last).map { _1.delete("\\") }.partition { _1.start_with?(".") }
    expect([OpenCL::NDArray, OpenCL.array([1])]).to match([respond_to(*makers.map { _1[1..] }), respond_to(*others)])
  end

  it "accounts for every function in OpenCL's header" do
    needs "/usr/include/CL/cl.h"
    functions = File.read("/usr/include/CL/cl.h").scan(/^cl[A-Z]\w+/).uniq
    expect(pages["docs/api-coverage.md"].scan(/`(cl[A-Z]\w+)`/).flatten).to match_array(functions)
  end
end
