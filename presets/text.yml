TextClassifier:
  summary: A classifier of texts or pairs of texts, or a cross-encoder that scores pairs.
  task: text_classification

TextTagger:
  summary: A model that tags each token of a text, to find entities such as names and places.
  task: tagging

TextEmbedder:
  summary: A model that turns a text into one vector, as sentence-transformers does.
  task: embedding
