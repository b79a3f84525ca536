# frozen_string_literal: true

module Bench
  # Draws how many times as fast the gem is, as bars on a logarithmic scale, in SVG.
  class Chart
    ROW = 20
    TOP = 50
    EVEN = 250
    PER_DOUBLING = 62

    # @param rows [Array<Array(String, Float, String)>] each bar's name, its ratio, and whom that is beside
    def initialize(title, rows)
      @title = title
      @rows = rows
      @bottom = TOP + (ROW * rows.size)
    end

    def to_svg
      <<~SVG
        <svg xmlns="http://www.w3.org/2000/svg" width="760" height="#{@bottom + 10}" font-family="sans-serif" font-size="12">
        <rect width="100%" height="100%" fill="white"/>
        <text x="10" y="20" font-size="14" font-weight="bold">#{@title.encode(xml: :text)}</text>
        #{[*[0.25, 0.5, 1, 2, 4, 8, 16, 32].map { |ratio| rule(ratio) }, *@rows.each_with_index.map { |row, at| bar(*row, at) }].join("\n")}
        </svg>
      SVG
    end

    private

    def place(ratio) = (EVEN + (Math.log2(ratio) * PER_DOUBLING)).round

    def rule(ratio)
      x = place(ratio)
      %(<line x1="#{x}" x2="#{x}" y1="#{TOP - 4}" y2="#{@bottom}" stroke="#{ratio == 1 ? "#333" : "#ddd"}"/>) +
        %(<text x="#{x}" y="#{TOP - 8}" text-anchor="middle">#{ratio}×</text>)
    end

    def bar(name, ratio, peer, number)
      y = TOP + (ROW * number)
      colour = ratio < 1 ? "#c0504d" : "#2e7d5b"
      left, right = [EVEN, place(ratio)].sort
      %(<text x="110" y="#{y + 13}" text-anchor="end">#{name}</text>) +
        %(<rect x="#{left}" y="#{y + 2}" width="#{right - left}" height="#{ROW - 5}" fill="#{colour}"/>) +
        %(<text x="#{right + 5}" y="#{y + 13}">#{format("%.2f", ratio)}× #{peer}</text>)
    end
  end
end
