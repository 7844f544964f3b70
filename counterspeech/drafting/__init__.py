"""The main job: prompts, tidying, screens, scores and ranking."""
