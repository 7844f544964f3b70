"""What a study lead uses: training, studies, evaluation and the command line."""
