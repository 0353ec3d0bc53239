"""pubsubopt"""
