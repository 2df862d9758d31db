"""Images, masks, video, labelled data sets, downloads and safe writes."""
