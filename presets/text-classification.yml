TextClassifier:
  summary: A BERT-like classifier of texts or pairs of texts, with a WordPiece vocabulary.
  task: text_classification
