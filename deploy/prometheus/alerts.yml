groups:
  - name: feedpipe
    rules:
      - alert: FeedpipeDown
        expr: up{job="feedpipe"} == 0 or absent(up{job="feedpipe"})
        for: 5m
        labels: { severity: critical }
        annotations: { summary: "feedpipe does not answer." }
      - alert: FeedpipeStateUnusable
        expr: feedpipe_state_up == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          { summary: "feedpipe cannot write its state, so it does not poll. Check the disk or the database." }
      - alert: FeedpipeQueueStuck
        expr: feedpipe_queue_age_seconds > 900
        labels: { severity: critical }
        annotations: { summary: "Events have waited over 15 minutes for the sink {{ $labels.sink }}." }
      - alert: FeedpipeEventsRejected
        expr: feedpipe_rejected_events > 0
        labels: { severity: warning }
        annotations: { summary: "The sink {{ $labels.sink }} has rejected events. See feedpipe rejected." }
      - alert: FeedpipeFeedsFailing
        expr: feedpipe_feeds{state="failing"} > 0
        for: 1h
        labels: { severity: warning }
        annotations: { summary: "Feeds have been failing for an hour. See feedpipe status." }
      - alert: FeedpipeFeedStale
        expr: time() - feedpipe_feed_last_success_timestamp_seconds > 86400
        for: 1h
        labels: { severity: warning }
        annotations: { summary: "The feed {{ $labels.feed }} has not worked for a day." }
      - alert: FeedpipeBehindSchedule
        expr: histogram_quantile(0.9, rate(feedpipe_schedule_lag_seconds_bucket[15m])) > 120
        for: 30m
        labels: { severity: warning }
        annotations: { summary: "Polls start minutes late. Raise concurrency or per_host." }
