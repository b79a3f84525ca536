# frozen_string_literal: true

# Finds the paragraphs in a folder of text that come nearest to a question in meaning, with arrays alone.
# MODEL is a folder with the files of sentence-transformers/all-MiniLM-L6-v2.
#   ruby examples/semantic_search.rb MODEL FOLDER QUESTION [COUNT]

require_relative "semantic_search/encoder"

model, folder, question, count = ARGV
abort "usage: #{$PROGRAM_NAME} MODEL FOLDER QUESTION [COUNT]" unless question
abort "#{model} has no model.safetensors" unless File.file?("#{model}/model.safetensors")

paragraphs = Dir.glob("**/*.{txt,md}", base: folder).flat_map do |name|
  texts = File.read("#{folder}/#{name}", encoding: "UTF-8").scrub.split(/\n\s*\n/)
  texts.map { |text| [name, text.split.join(" ")] }.reject { |_, text| text.empty? }
end
abort "#{folder} has no text in .txt or .md files" if paragraphs.empty?

encoder = Encoder.new(model)
likeness = encoder.encode(paragraphs.map(&:last)).matmul(encoder.encode([question])[0])
scores, places = likeness.topk(Integer(count || 5).clamp(1, paragraphs.size))
scores.to_a.zip(paragraphs.values_at(*places.to_a)) do |score, (name, text)|
  puts format("%.3f  %s: %s", score, name, text[0, 100])
end
