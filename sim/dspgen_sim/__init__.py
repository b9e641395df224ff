"""The models: settings, design, float reference, fixed-point simulator and training."""
