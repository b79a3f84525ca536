# frozen_string_literal: true

require "pathname"

RSpec.describe "files of arrays" do
  let(:folder) { folder_of({}) }
  let(:arrays) { OpenCL::NDArray }
  let(:types) { [:bool, *Arrays::INTEGERS.keys, :half, :float, :cfloat, *(%i[double cdouble] if doubles?)] }

  def described(array) = [array.type, array.shape, array.to_a]

  def load(name, **keywords) = arrays.load("#{folder}/#{name}", **keywords)

  def loading(bytes) = -> { File.binwrite("#{folder}/given", bytes) && load("given") }

  def npy(header, data = "") = ["\x93NUMPY\1\0".b, header.size + 1, "#{header}\n", data].pack("a*va*a*")

  it "gets back what it saved, in every format" do
    for_all(1) do |random|
      named = types.to_h { |type| ["größe/#{type}", array(nest(values_of(random, type, 6), [2, 3]), type:)] }
      named.merge!("none" => arrays.zeros(2, 0), "one" => array(7), "view" => awkward(random, [*1..6], [3, 2], :int),
                   "lazy" => array([1]) * 2)
      { "a.npz" => named, "b.safetensors" => named.reject { |_, it| it.type == :cdouble } }.each do |name, all|
        arrays.save("#{folder}/#{name}", all, compress: name == "a.npz")
        expect(load(name).transform_values { described(_1) }).to eq(all.transform_values { described(_1) })
      end
      named.each_value do |it|
        expect([it.save("#{folder}/c.npy") && load("c.npy"), Marshal.load(Marshal.dump(it))].map { described(_1) })
          .to all(eq(described(it)))
      end
    end
  end

  it "goes on past its first piece", unless: simulator? do
    long = arrays.random(4_500_001, type: :uint, seed: 1)
    arrays.save(Pathname("#{folder}/a.npz"), long: long[1..], after: [1])
    expect(load("a.npz")).to eq("long" => long[1..], "after" => [1])
  end

  it "narrows doubles when asked to" do
    File.binwrite("#{folder}/a.npy", npy("{'descr': '>c16', 'fortran_order': False, 'shape': (1,)}", [0.1, 2].pack("G*")))
    expect(described(load("a.npy", real: :float))).to eq([:cfloat, [1], [Complex([0.1].pack("f").unpack1("f"), 2)]])
    expect { load("a.npy") }.to raise_error(OpenCL::UnsupportedError, /real: :float/) unless doubles?
  end

  it "refuses a file that is cut short anywhere" do
    array([1, 2]).save("#{folder}/a.npy")
    %w[a.npz a.safetensors].each { |name| arrays.save("#{folder}/#{name}", x: [1, 2], y: [3]) }
    %w[a.npy a.npz a.safetensors].map { File.binread("#{folder}/#{_1}") }.each do |bytes|
      bytes.size.times { |length| expect(&loading(bytes[0, length])).to raise_error(OpenCL::FileFormatError, /cannot load .*given/) }
    end
  end

  it "loads a damaged file or refuses it, and never takes an archive's damage for numbers" do
    arrays.save("#{folder}/a.npz", { x: [*1..40] }, compress: true)
    arrays.save("#{folder}/a.safetensors", x: [1, 2])
    array([1, 2]).save("#{folder}/a.npy")
    for_all(300) do |random|
      name = random.choose("a.npz", "a.safetensors", "a.npy")
      bytes = File.binread("#{folder}/#{name}").tap { _1.setbyte(rand(_1.size), rand(256)) }
      loaded = loading(bytes).call
      expect(name == "a.npz" ? loaded.values.map(&:to_a) : loaded).to(name == "a.npz" ? eq([[*1..40]]) : be_a(Hash).or(be_a(arrays)))
    rescue OpenCL::FileFormatError => e
      expect(e.message).to start_with("cannot load")
    end
  end

  it "refuses claims that the file cannot meet, before it takes any memory" do
    header = ->(descr, shape) { npy("{'descr': #{descr}, 'fortran_order': False, 'shape': #{shape}}", "\0" * 8) }
    json = '{"x":{"dtype":"F32","shape":[1000000000000],"data_offsets":[0,4000000000000]}}'
    { header["'<f4'", "(1000000000000,)"] => /truncated/, header["'<f4'", "(4294967296, 4294967296)"] => /overflows|damaged/,
      header["'<f4'", "(-1,)"] => /damaged/, header["'<f4'", "(#{"1," * 33})"] => /32 dimensions/, header["'<U1'", "(1,)"] => /<U1/,
      header["'|O'", "(1,)"] => /pickled/, header["'<f4'", "(" * 4000] => /records/, "\x93NUMPY\2\0\xFF\xFF\xFF\xFF" => /claims/,
      [2**60, "{}"].pack("Q<a*") => /claims/, [json.size, json].pack("Q<a*") => /truncated/, "\x80\x04K\1." => /pickled/,
      "text" => /is no/ }
      .each { |bytes, why| expect(&loading(bytes)).to raise_error(OpenCL::FileFormatError, why) }
  end

  it "leaves the old file whole when a save fails, and replaces it when one works" do
    arrays.save(path = "#{folder}/été.npz", x: [1])
    failing = array([0]).map { |zero| 1 / zero }
    expect { arrays.save(path, x: [2], y: failing) }.to raise_error(ZeroDivisionError)
    expect([load("été.npz"), Dir.children(folder, encoding: "UTF-8")]).to eq([{ "x" => [1] }, %w[été.npz]])
    arrays.save(path, x: [3])
    expect(load("été.npz")).to eq("x" => [3])
  end

  it "keeps a file's link and its mode", :posix do
    arrays.save(path = "#{folder}/a.npz", x: [1])
    File.chmod(0o640, path)
    File.symlink("a.npz", "#{folder}/link.npz")
    arrays.save("#{folder}/link.npz", x: [3])
    expect([load("a.npz"), File.stat(path).mode & 0o777]).to eq([{ "x" => [3] }, 0o640])
  end

  it "says what is wrong with a path or a name" do
    one = array([1])
    { Errno::ENOENT => [-> { load("none.npy") }, -> { one.save("#{folder}/none/a.npy") }],
      (Processes::WINDOWS ? Errno::EACCES : Errno::EISDIR) => [-> { load("") }],
      ArgumentError => [-> { one.save("#{folder}/a.txt") }, -> { one.save("#{folder}/a.npz") },
                        -> { arrays.save("#{folder}/a.npy", x: one) }, -> { arrays.save("#{folder}/a.npz", "x" => one, x: one) }] }
      .each { |error, calls| calls.each { |call| expect(&call).to raise_error(error) } }
    expect(Dir.children(folder)).to be_empty
  end

  it "refuses a pipe", :posix do
    File.mkfifo("#{folder}/pipe.npy")
    [-> { load("pipe.npy") }, -> { array([1]).save("#{folder}/pipe.npy") }].each { |call| expect(&call).to raise_error(ArgumentError) }
    expect(Dir.children(folder)).to eq(["pipe.npy"])
  end

  describe "beside NumPy and safetensors", :subprocess do
    let(:names) { %w[bool int8 uint8 int16 uint16 int32 uint32 int64 uint64 float16 float32 complex64] + (doubles? ? %w[float64] : []) }
    let(:samples) do
      grid = names.to_h { |name| [name, arrays.arange(24).reshape(2, 3, 4).cast(name.to_sym)] }
      grid.merge("none" => arrays.zeros(0, 3), "one" => array(7, type: :short))
    end
    let(:prelude) do
      "from safetensors import numpy as tensors\nsamples = {name: np.arange(24).reshape(2, 3, 4).astype(name) for name in #{names}}\n" \
        "samples.update(none=np.zeros((0, 3), 'f4'), one=np.array(7, 'i2'))\n"
    end

    it "reads theirs, in either byte order and either order of axes" do
      python(prelude + <<~PYTHON, chdir: folder)
        np.savez("plain", **samples); np.savez_compressed("packed", **samples); tensors.save_file(samples, "a.safetensors", {"by": "x"})
        turned = {name: it.astype(it.dtype.newbyteorder(">"), order="F") for name, it in samples.items()}
        np.savez("turned", **turned); np.save("objects", np.array([{}]), allow_pickle=True); np.save("records", np.zeros(1, "f4,i4"))
        with open("second.npy", "wb") as file: np.lib.format.write_array(file, turned["complex64"], version=(2, 0))
      PYTHON
      expect(%w[plain.npz packed.npz turned.npz a.safetensors].map { |name| load(name).transform_values { described(_1) } })
        .to all(eq(samples.transform_values { described(_1) }))
      expect(load("second.npy")).to eq(samples["complex64"]).and be_contiguous
      expect { load("objects.npy") }.to raise_error(OpenCL::FileFormatError, /pickled/)
      expect { load("records.npy") }.to raise_error(OpenCL::FileFormatError, /records/)
    end

    it "writes what they read" do
      samples.each { |name, it| it.save("#{folder}/#{name}.npy") }
      %w[plain.npz packed.npz a.safetensors].each { |name| arrays.save("#{folder}/#{name}", samples, compress: name == "packed.npz") }
      expect(python(prelude + <<~PYTHON, chdir: folder).lines).to eq(["True"] * 4)
        described = lambda all: {name: (it.dtype, it.shape, it.tolist()) for name, it in all.items()}
        for ours in [{name: np.load(name + ".npy") for name in samples}, np.load("plain.npz"), np.load("packed.npz"), tensors.load_file("a.safetensors")]:
            print(described(ours) == described(samples))
      PYTHON
    end
  end

  it "reads bfloat16 as floats" do
    json = '{"x":{"dtype":"BF16","shape":[2],"data_offsets":[0,4]}}'
    expect(described(loading([json.size, json, 0x3FC0, 0xC2F7].pack("Q<a*v*")).call["x"])).to eq([:float, [2], [1.5, -123.5]])
  end
end
