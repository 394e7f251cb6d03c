# feedpipe beside a trial Splunk. docs/deployment.md says what goes into .env.
services:
  feedpipe:
    build: .
    restart: unless-stopped
    # No depends_on: events wait in the state volume for the minutes that Splunk takes to start.
    environment:
      SPLUNK_HEC_TOKEN: ${SPLUNK_HEC_TOKEN:?set SPLUNK_HEC_TOKEN in .env}
    ports:
      - 127.0.0.1:9464:9464
    volumes:
      - ./deploy/compose.toml:/etc/feedpipe/config.toml:ro
      - feedpipe-state:/var/lib/feedpipe
    read_only: true
    # The binary unpacks LevelDB's addon here and runs it.
    tmpfs:
      - /tmp:exec,mode=1777
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 30s

  splunk:
    image: splunk/splunk:10.6.2
    platform: linux/amd64
    restart: unless-stopped
    environment:
      SPLUNK_START_ARGS: --accept-license
      SPLUNK_GENERAL_TERMS: ${SPLUNK_GENERAL_TERMS:?read Splunk's terms, then set SPLUNK_GENERAL_TERMS in .env}
      SPLUNK_PASSWORD: ${SPLUNK_PASSWORD:?set SPLUNK_PASSWORD in .env}
      SPLUNK_HEC_TOKEN: ${SPLUNK_HEC_TOKEN:?set SPLUNK_HEC_TOKEN in .env}
      SPLUNK_HEC_SSL: "false"
      # Otherwise start-up tries to take over the read-only files below.
      SPLUNK_HOME_OWNERSHIP_ENFORCEMENT: "false"
    ports:
      - 127.0.0.1:8000:8000
    volumes:
      # The app defines the feeds index, so that it exists before HEC takes its first event.
      - ./deploy/splunk:/opt/splunk/etc/apps/feedpipe:ro
      - splunk-etc:/opt/splunk/etc
      - splunk-var:/opt/splunk/var

volumes:
  feedpipe-state:
  splunk-etc:
  splunk-var:
