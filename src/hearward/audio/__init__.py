"""Audio on its way in: files, devices, channels, resampling and the STFT."""
