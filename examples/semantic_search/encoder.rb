# frozen_string_literal: true

require "json"
require "opencl_rb"
require_relative "tokenizer"

# A sentence-transformers model of the BERT family, such as all-MiniLM-L6-v2, from the folder that holds its files.
class Encoder
  BATCH = 32

  def initialize(folder)
    read = ->(name) { JSON.parse(File.read("#{folder}/#{name}.json")) }
    @layers, @heads, @epsilon = read["config"].values_at("num_hidden_layers", "num_attention_heads", "layer_norm_eps")
    @tokenizer = Tokenizer.new("#{folder}/vocab.txt", read["sentence_bert_config"].fetch("max_seq_length"))
    @weights = OpenCL::NDArray.load("#{folder}/model.safetensors", real: :float)
  end

  # A row of unit length for each text. Texts of like length share a batch, so that little of it is padding.
  def encode(texts)
    tokens = texts.map { |text| @tokenizer.ids(text) }
    rows = OpenCL::NDArray.empty(texts.size, @weights["embeddings.LayerNorm.bias"].size)
    texts.each_index.sort_by { |at| tokens[at].size }.each_slice(BATCH) do |places|
      rows[places] = embed(tokens.values_at(*places))
    end
    rows
  end

  private

  def embed(tokens)
    width = tokens.map(&:size).max
    present = OpenCL::NDArray.arange(width) < tokens.map { |ids| [ids.size] }
    x = embeddings(tokens.map { |ids| ids + ([0] * (width - ids.size)) })
    @layers.times { |number| x = layer(x, present, "encoder.layer.#{number}").eval }
    sums = present.expand_dims(-1).where(x, 0).sum(1)
    sums / OpenCL::Linalg.norm(sums, axis: 1, keepdims: true)
  end

  def embeddings(ids)
    words, positions, types = %w[word position token_type].map { @weights["embeddings.#{_1}_embeddings.weight"] }
    normalize(words[ids] + positions[0...ids.first.size] + types[0], "embeddings")
  end

  def layer(x, present, name)
    x = normalize(x + linear(attend(x, present, name), "#{name}.attention.output.dense"), "#{name}.attention.output")
    wide = linear(x, "#{name}.intermediate.dense")
    normalize(x + linear(wide * 0.5 * (1 + (wide * Math.sqrt(0.5)).erf), "#{name}.output.dense"), "#{name}.output")
  end

  def attend(x, present, name)
    queries, keys, values = %w[query key value].map do |role|
      linear(x, "#{name}.attention.self.#{role}").reshape(*present.shape, @heads, -1)
    end
    scores = OpenCL::NDArray.einsum("bqhd,bkhd->bhqk", queries, keys) / Math.sqrt(keys.shape.last)
    attention = present[true, :new, :new].where(scores, -Float::INFINITY).softmax
    OpenCL::NDArray.einsum("bhqk,bkhd->bqhd", attention, values).reshape(x.shape)
  end

  def linear(x, name) = x.matmul(@weights["#{name}.weight"].t) + @weights["#{name}.bias"]

  def normalize(x, name)
    unit = (x - x.mean(-1, keepdims: true)) * (x.var(-1, keepdims: true, ddof: 0) + @epsilon).rsqrt
    (unit * @weights["#{name}.LayerNorm.weight"]) + @weights["#{name}.LayerNorm.bias"]
  end
end
