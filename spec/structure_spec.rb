# frozen_string_literal: true

require "ripper"

RSpec.describe "the Ruby source" do
  def intrusions(code)
    words = Ripper.lex(code).filter_map { |_, kind, text| text if kind == :on_ident }
    words & %w[send __send__ instance_variable_get instance_variable_set instance_eval instance_exec refine using]
  end

  it "stays thin" do
    expect(Dir.glob("#{Processes::ROOT}/lib/**/*.rb").sum { |path| File.foreach(path).count }).to be_between(1, 5999)
  end

  it "never reaches into another object" do
    files = Dir.glob("#{Processes::ROOT}/{lib/**/*.rb,exe/*}")
    expect(files.to_h { |path| [path, intrusions(File.read(path))] }.reject { |_, found| found.empty? }).to be_empty
    expect([files.size, intrusions("a.send(:b) # using")]).to match([be > 50, ["send"]])
  end
end
