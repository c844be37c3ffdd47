"""What the user asks of the model, beyond the least RMSE or log loss."""
