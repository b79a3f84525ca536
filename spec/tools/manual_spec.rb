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

  def anchors(text) = text.scan(/^#+ (.+)/).map { |(heading)| heading.downcase.delete("^a-z0-9 _-").tr(" ", "-") }

  pages.each do |page, text|
    code = text.scan(/^```ruby\n(.*?)^```$/m).join
    it("runs the snippets of #{page}") { expect(run_snippets(code).err).to eq("") } unless code.empty?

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

  it "accounts for every function in OpenCL's header" do
    needs "/usr/include/CL/cl.h"
    functions = File.read("/usr/include/CL/cl.h").scan(/^cl[A-Z]\w+/).uniq
    expect(pages["docs/api-coverage.md"].scan(/`(cl[A-Z]\w+)`/).flatten).to match_array(functions)
  end
end
