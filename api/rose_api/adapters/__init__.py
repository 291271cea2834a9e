"""ROSE as a metric of Inspect, DeepEval, MLflow, DSPy and promptfoo. Each module imports only its own framework."""
