# frozen_string_literal: true

# BERT's uncased WordPiece: words lose their case and accents, and are spelled in the longest pieces that are known.
class Tokenizer
  IDEOGRAPH = "\u3400-\u4DBF\u4E00-\u9FFF\uF900-\uFAFF\u{20000}-\u{2A6DF}\u{2A700}-\u{2CEAF}\u{2F800}-\u{2FA1F}"
  ALONE = "\\p{P}$+<=>^`|~#{IDEOGRAPH}".freeze
  WORD = /[#{ALONE}]|[^[:space:]#{ALONE}]+/
  SPECIAL = /(\[(?:CLS|SEP|UNK|PAD|MASK)\])/
  LONGEST_WORD = 100

  def initialize(path, most_tokens)
    @ids = File.readlines(path, chomp: true, encoding: "UTF-8").each_with_index.to_h
    @room = most_tokens - 2
  end

  def ids(text)
    pieces = text.split(SPECIAL).flat_map { |part| part.match?(SPECIAL) ? part : pieces_of(part) }
    @ids.values_at("[CLS]", *pieces.first(@room), "[SEP]")
  end

  private

  def pieces_of(text)
    plain = text.gsub(/[\p{Cc}\p{Cf}\p{Co}\uFFFD&&[^\t\n\r]]/, "").unicode_normalize(:nfd).gsub(/\p{Mn}/, "").downcase
    plain.scan(WORD).first(@room).flat_map { |word| spell(word) || "[UNK]" }
  end

  def spell(word, prefix = "")
    return [] if word.empty?
    return if word.size > LONGEST_WORD

    length = word.size.downto(1).find { |size| @ids.key?(prefix + word[0, size]) }
    rest = length && spell(word[length..], "##")
    rest && [prefix + word[0, length], *rest]
  end
end
